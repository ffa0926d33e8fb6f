#!/bin/sh
# shellcheck shell=dash disable=SC2154 # the settings define the variables
# /usr/lib/adapose/radio: what the radio forgets at a restart, and UCI has no option for.

# shellcheck source=/dev/null
. /etc/adapose/settings

# A link-local address would let anybody in range reach the router's services.
ipv6_switch=/proc/sys/net/ipv6/conf/$interface/disable_ipv6
if [ -e "$ipv6_switch" ]; then
	echo 1 >"$ipv6_switch"
fi

# Index 60 is MCS 0 at 40 MHz with the long guard interval, in this firmware's table: one stream, and the most robust.
# Left to itself, rate control changes width and streams, and with them the shape of the CSI.
if [ "$role" = transmitter ]; then
	for rate_file in /sys/kernel/debug/ieee80211/phy*/rc/fixed_rate_idx; do
		echo 60 >"$rate_file"
	done
fi
