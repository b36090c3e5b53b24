# Runs an SSH command as on a host that lacks the features named as arguments: seccomp refuses their system calls.
import ctypes, os, platform, struct, sys

ENOSYS, EPERM = 38, 1
CALLS = {
    "landlock": (444, ENOSYS),
    "namespaces": (272 if platform.machine() == "x86_64" else 97, EPERM),
    "pidfd_getfd": (438, EPERM),
}
LOAD, JUMP_IF, RETURN = 0x20, 0x15, 0x06
steps = [(LOAD, 0, 0, 0)]
for number, error in map(CALLS.get, sys.argv[1:]):
    steps += [(JUMP_IF, 0, 1, number), (RETURN, 0, 0, 0x50000 | error)]
steps += [(RETURN, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
prctl, NO_NEW_PRIVS, SECCOMP = ctypes.CDLL(None).prctl, 38, 22
assert prctl(NO_NEW_PRIVS, 1, 0, 0, 0) == 0
assert prctl(SECCOMP, 2, struct.pack("HP", len(steps), ctypes.addressof(code))) == 0
os.execv("/bin/sh", ["sh", "-c", os.environ["SSH_ORIGINAL_COMMAND"]])
