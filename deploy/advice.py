"""Steps that only somebody standing at the router can take. A test checks that docs/hardware.md has the same words."""

# Only ever printed. It is also the address of many home routers, so nothing connects to it unless told to.
FACTORY_ADDRESS = "192.168.1.1"

CABLE = """\
  1. Power the router on and wait a minute.
  2. Connect the laptop to one of its yellow LAN ports, not the blue one. After set-up, that is the receiver's.
  3. Give the laptop's Ethernet a fixed address beside the router's, such as {laptop}, mask 255.255.255.0, no gateway.
  4. If the laptop's WiFi uses the same range of addresses, turn it off for now."""

STOCK_FIRMWARE = f"""\
If it still has TP-Link's own firmware, the first flash is by hand:
  1. While you have internet, run `adapose router image --out wdr4300v1_tp_recovery.bin`.
  2. Connect the laptop to a yellow LAN port, and give its Ethernet the fixed address 192.168.0.66, mask 255.255.255.0.
  3. A router sold in the US has a region lock, and is likely to refuse the file (error 18005): go to step 4. On any
     other, open `http://192.168.0.1`, log in as admin with the password admin, upload the file under System Tools,
     Firmware Upgrade, and go to step 5.
  4. With the region lock, or with DD-WRT or other firmware, serve the file from the laptop with a TFTP server. Hold the
     WPS/Reset button while you power the router on, until it fetches the file.
  5. Leave the power on for five minutes. The router comes back at {FACTORY_ADDRESS} with the CSI firmware.
  6. Change the laptop's address to 192.168.1.10, and go on with `adapose router setup`."""

OLD_OPENWRT = "OpenWrt 15 or older allows SSH only once it has a password: log in with telnet, and run `passwd`."

LOST_PASSWORD = f"""\
If the password or the address is lost, erase the router's settings:
  1. Connect the laptop to a yellow LAN port, and give its Ethernet the fixed address 192.168.1.10, mask 255.255.255.0.
  2. Turn the router off and on. As soon as the star light blinks, press the WPS/Reset button several times, until the
     light blinks fast. This is OpenWrt's failsafe mode, which needs no password.
  3. Run `ssh -o HostKeyAlgorithms=+ssh-rsa -o UserKnownHostsFile=/dev/null root@{FACTORY_ADDRESS}` (telnet on OpenWrt
     15 or older), and there `jffs2reset -y && reboot -f`.
  4. It comes back with no password. Run `adapose router setup`, or `flash` if it lacks the CSI firmware, with
     `--at {FACTORY_ADDRESS} --trust-new-key`.
A router that `setup` has finished has a shortcut for steps 2 and 3: while it runs, hold the button for over 5 s."""

FLASH_AGAIN = f"Reset it: `adapose router flash --again --at ADDRESS --returns-at {FACTORY_ADDRESS}`, then `setup`."
