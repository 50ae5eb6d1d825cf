#include <corewire/history.h>

#include <math.h>

void cw_history_start(cw_history *history, const cw_predictor *owner, unsigned longest) {
    /* A flush may take back every branch in flight. */
    size_t size = cw_round_up(longest + owner->component.core->ring_size + 1);
    history->hashes = CW_NEW(owner->component.arena, uint32_t, size);
    history->mask = (uint32_t)size - 1;
}

void cw_windows_init(cw_window *windows, unsigned count, unsigned shortest, unsigned longest) {
    cw_window window = {0, 1};
    for (unsigned i = 0; i < count; i++) {
        double share = count > 1 ? (double)i / (count - 1) : 1;
        long length = lround(shortest * pow((double)longest / shortest, share));
        length = CW_MIN(CW_MAX(length, (long)window.length + 1), (long)longest);
        for (; window.length < length; window.length++) {
            window.power *= CW_HISTORY_BASE;
        }
        windows[i] = window;
    }
}
