# The first process of a test host. It runs in fresh mount and process namespaces, so all of this is private.
set -eu
mount -t tmpfs -o mode=755 run /run
mkdir /run/sshd
cp -r "$FILES" /run/host
[ -z "$SHARED" ] || mount --mkdir --bind "$SHARED" /run/shared
for folder in /home /tmp /var/tmp /dev/shm; do mount -t tmpfs scratch $folder; done
chmod 755 /home /run/host
chmod 644 /run/host/authorized_keys

# The user's password is "correct horse".
{ grep -E '^(root|sshd):' /etc/passwd; echo "tester:x:4242:4242::/home/tester:$LOGIN_SHELL"; } >/run/passwd
echo 'tester:$6$meworktests$VJdUTPB4ZRH32iKCd6WqKUuLQECsleqzykEo3NQFBNUM432b3/vt.r7wYgiSNL.8pFYMMU2z7iaVHGi0zo7wm1:19000:0:99999:7:::' >/run/shadow
echo "$LOGIN_SHELL" >/run/shells
for file in passwd shadow shells; do mount --bind /run/$file /etc/$file; done

mkdir -p /home/tester/project /home/tester/.ssh
cp /run/host/authorized_keys /home/tester/.ssh/
(cd /home/tester && eval "$SETUP")
chown -R 4242:4242 /home/tester 2>/dev/null || true
(cd /home/tester && eval "$LATE_SETUP")

# In the background, so that this shell stays the first process and reaps orphans.
"$@" &
wait
