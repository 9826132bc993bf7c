# What an Xid in the kernel's log says of a GPU, by NVIDIA's Xid catalogue of October 2025. An Xid that comes while
# Shakedown's own kernels run always fails, whatever its number.
#
#   weight      harmless: not counted. warning: counted in xid_warnings, which has no limit. fault: fails xid_logged.
#               One that is not listed makes the host INCOMPLETE, since the catalogue gives no single action for it.
#   action      For a fault.
#   unless      A line that holds this text is only a warning.

# The catalogue says to check the application. 43 and 45 are the driver cleaning up after one.
- {xids: [11, 13, 25, 31, 32, 37, 43, 45, 69, 80], weight: harmless}
# It says to restart the application.
- {xids: [8, 39-41, 60, 68, 70-72, 75-77, 82-86, 88, 89, 94, 96-105, 126-135, 139], weight: warning}
# It says to ignore them.
- {xids: [38, 44, 63, 66, 67, 92, 93, 106, 107, 121, 137, 141, 152, 153, 157, 160, 161], weight: warning}
# It says to reset the GPU.
- {xids: [46, 62, 95, 109, 110, 119, 120, 136, 140, 143, 155, 156, 158], weight: fault, action: reboot}
# A double-bit error, an NVLink error, and a GPU that has fallen off the bus.
- {xids: [48, 74, 79], weight: fault, action: reboot}
# A power cable is missing, or remapping a row of memory has failed.
- {xids: [54, 64], weight: fault, action: repair}
# NVLink 5. The line says whether the error was fatal.
- {xids: [144-150], weight: fault, action: reboot, unless: Nonfatal}
# The driver has changed what it asks for after another Xid. 0x0 is nothing.
- {xids: [154], weight: fault, action: reboot, unless: to 0x0}
