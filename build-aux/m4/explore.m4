# What sweeps and reports need. Each report holds its own copy of Chart.js.
AC_DEFUN([CW_CHECK_EXPLORE], [
AC_CHECK_HEADERS([csv.h xxhash.h], [], [AC_MSG_ERROR([libcsv and xxHash are needed])])
AC_ARG_WITH([chartjs],
    [AS_HELP_STRING([--with-chartjs=FILE], [chart.min.js of Chart.js 3, for HTML reports])],
    [], [with_chartjs=/usr/share/javascript/chart.js/chart.min.js])
AS_IF([test -f "$with_chartjs"], [],
    [AC_MSG_ERROR([$with_chartjs is missing; install libjs-chart.js or use --with-chartjs=FILE])])
AC_SUBST([CHARTJS], [$with_chartjs])
])
