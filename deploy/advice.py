"""Steps that only somebody standing at the router can take."""

# Only ever printed. It is also the address of many home routers, so nothing connects to it unless told to.
FACTORY_ADDRESS = "192.168.1.1"

CABLE = """\
  1. Power the router on and wait a minute.
  2. Connect the laptop to one of its yellow LAN ports, not the blue one. After set-up, that is the receiver's.
  3. Give the laptop's Ethernet a fixed address beside the router's, such as {laptop}, mask 255.255.255.0, no gateway.
  4. If the laptop's WiFi uses the same range of addresses, turn it off for now."""

STOCK_FIRMWARE = f"""\
If it still has TP-Link's own firmware, which answers at 192.168.0.1, the first flash is by hand:
  1. Run `adapose router image --out factory.bin` while you have internet.
  2. Give the laptop the address 192.168.0.66, open http://192.168.0.1 and log in as admin, password admin.
  3. Under System Tools, Firmware Upgrade, upload factory.bin. Do not cut the power for five minutes.
  4. If it refuses the file (error 18005), it has the US region lock. Rename the file wdr4300v1_tp_recovery.bin, serve
     it by TFTP from 192.168.0.66 on a LAN port, and hold the reset button while you power the router on.
  5. It comes back at {FACTORY_ADDRESS} with the CSI firmware. Go on with `adapose router setup`.
For DD-WRT or other firmware, use steps 1 and 4. For OpenWrt 15 or older, telnet in and run `passwd` to turn SSH on."""

LOST_PASSWORD = f"""\
If the password is lost, erase the router's settings:
  1. With OpenWrt running, hold the reset button for ten seconds, then let go.
  2. If that does nothing, power it on and press reset several times as soon as the star light blinks. When it blinks
     fast, run `ssh -o HostKeyAlgorithms=+ssh-rsa root@{FACTORY_ADDRESS}` (telnet before OpenWrt 17), then
     `firstboot && reboot -f`.
  3. It comes back at {FACTORY_ADDRESS} with no password. Run this command again with --at {FACTORY_ADDRESS}
     --trust-new-key. (OpenWrt 15 and older allow SSH only once you have set a password: telnet in and run `passwd`.)"""

FLASH_AGAIN = f"Reset it: `adapose router flash --again --at ADDRESS --returns-at {FACTORY_ADDRESS}`, then `setup`."
