# shellcheck shell=dash
# /etc/hotplug.d/net/90-adapose: each restart of WiFi makes the interface anew.

if [ "$ACTION" = add ]; then
	/usr/lib/adapose/radio
fi
