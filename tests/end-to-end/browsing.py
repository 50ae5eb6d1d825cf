"""Headless Chromium, for the tests and the benchmark of HTML reports."""
import importlib.util
import os
import shutil
from typing import Any

MISSING = [name for name in ("chromium", "chromedriver") if not shutil.which(name)] + (
    [] if importlib.util.find_spec("selenium") else ["selenium"])


def open_browser() -> Any:
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking",
                 "disable-component-update", "disable-sync", "window-size=1400,1800"):
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:  # Chromium's sandbox refuses to start as root
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    return webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
