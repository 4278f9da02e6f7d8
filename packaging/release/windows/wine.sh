# shellcheck shell=bash
# How the steps run Wine. NumPy needs Microsoft's own ucrtbase, and pip crashes in Wine's wbemprox.
# Wine's debugger would make a crash wait for ever.
export WINEPREFIX=$WORK/wine WINEDEBUG=-all LC_ALL=C.UTF-8
export WINEDLLOVERRIDES='ucrtbase=n,b;mscoree,mshtml,wbemprox,winedbg.exe='
