#!/bin/sh /etc/rc.common
# shellcheck shell=dash disable=SC2034,SC2154 # rc.common reads the first variables; the settings define the others
# /etc/init.d/adapose: keeps the agent running.

START=99
USE_PROCD=1

start_service() {
	# shellcheck source=/dev/null
	. /etc/adapose/settings
	/usr/lib/adapose/radio

	procd_open_instance
	if [ "$role" = transmitter ]; then
		procd_set_param command /usr/sbin/adapose-agent transmit --interface "$interface" --peer "$peer" --rate "$rate_hz"
	else
		procd_set_param command /usr/sbin/adapose-agent receive --interface br-lan --peer "$peer" --token-file /etc/adapose/token
	fi
	procd_set_param respawn 3600 2 0 # never give up: at boot the network may not be there yet
	procd_set_param stderr 1
	procd_close_instance
}
