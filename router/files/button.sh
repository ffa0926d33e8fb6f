#!/bin/sh
# /etc/rc.button/wps: holding the WPS/Reset button erases all settings. This firmware reports the button as "wps", and
# has a script only for one called "reset". SEEN is the time for which it was held, in seconds.
# On older OpenWrt, firstboot does not pass -y on to jffs2reset, which then waits for an answer.

if [ "$ACTION" = released ] && [ "$SEEN" -ge 5 ]; then
	jffs2reset -y && reboot
fi
