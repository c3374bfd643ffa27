;/* The text of the driver's event log entries. %1 would be a device, so %2 is the first string. */

SeverityNames=(Warning=2 Error=3)
FacilityNames=(Ibat=0x1ba)
MessageIdTypedef=NTSTATUS

MessageId=1 Severity=Error Facility=Ibat SymbolicName=EVENT_NO_DEVICE
Language=English
ibat.sys has not started, because it cannot create the device %2. Another driver may have that name.
.

MessageId=2 Severity=Warning Facility=Ibat SymbolicName=EVENT_BAD_SETTING
Language=English
ibat.sys ignores the registry value %2, because it is not a DWORD in the setting's range. Set it with ibatctl config.
.

MessageId=3 Severity=Warning Facility=Ibat SymbolicName=EVENT_UNREADABLE_SETTING
Language=English
ibat.sys ignores %2 in its service's registry key, because it cannot be read.
.

MessageId=4 Severity=Warning Facility=Ibat SymbolicName=EVENT_UNREADABLE_FILE
Language=English
ibat.sys cannot read %2, which is damaged or held by another program. It goes on with the copy that it has, if any, and keeps trying.
.
