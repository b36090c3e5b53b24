# Runs an SSH command as on a kernel without Landlock: seccomp answers its first system call with ENOSYS.
import ctypes, os, struct

LOAD, JUMP_IF, RETURN = 0x20, 0x15, 0x06
steps = [(LOAD, 0, 0, 0), (JUMP_IF, 0, 1, 444), (RETURN, 0, 0, 0x50000 | 38), (RETURN, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
prctl, NO_NEW_PRIVS, SECCOMP = ctypes.CDLL(None).prctl, 38, 22
assert prctl(NO_NEW_PRIVS, 1, 0, 0, 0) == 0
assert prctl(SECCOMP, 2, struct.pack("HP", len(steps), ctypes.addressof(code))) == 0
os.execv("/bin/sh", ["sh", "-c", os.environ["SSH_ORIGINAL_COMMAND"]])
