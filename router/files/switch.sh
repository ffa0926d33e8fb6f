#!/bin/sh
# /etc/rc.button/rfkill: ignores the wireless switch on the case. The firmware's own script turns both radios off and
# saves that, so one knock would end the sensing link.

exit 0
