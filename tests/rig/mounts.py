"""What the kernel's NFS client and Lustre's show of their mounts."""

LUSTRE = "device 10.0.0.1@o2ib:10.0.0.2@o2ib:/{} mounted on {} with fstype lustre\n"


def nfs(path, read=0, written=0, reads=0, writes=0, lookups=0, errors=0):
    """What the page cache served comes first in the line of bytes, and is twice as much."""
    idle = "".join(f"\t  OPERATION{number}: 0 0 0 0 0 0 0 0 0\n" for number in range(150))
    return (f"device systemd-1 mounted on {path} with fstype autofs\n"
            f"device server:/export mounted on {path} with fstype nfs4 statvers=1.1\n"
            f"\topts:\trw,vers=4.2,rsize=1048576\n\tage:\t{reads}\n"
            f"\tevents:\t{' '.join([str(reads)] * 27)}\n"
            f"\tbytes:\t{2 * read} {2 * written} 0 0 {read} {written} 7 7\n"
            "\tRPC iostats version: 1.1  p/v: 100003/4 (nfs)\n"
            f"\txprt:\ttcp 832 0 1 0 11 {reads} {reads} 0 12154 0 24 26 5726\n"
            f"\tper-op statistics\n{idle}"
            f"\t        READ: {reads} {reads + 1} 0 207680 {read + 99} 6 79386 79407 {errors}\n"
            f"\t       WRITE: {writes} {writes} 0 {written + 99} 0 0 0 0 0\n"
            f"\t      LOOKUP: {lookups} {lookups} 0 1 1 1 1 1 {lookups}\n\n")


def lustre(written=0, writes=0, opens=0):
    """As from 2.14 on: with sums of squares, and rows of times. Rows of 0 are left out."""
    rows = [f"write_bytes               {writes} samples [bytes] 1 4096 {written} {written ** 2}",
            f"write                     {writes} samples [usecs] 1 90 777 7777",
            f"open                      {opens} samples [usecs] 1 9 55 555",
            f"opencount                 {opens} samples [reqs] 1 9 55 555"]
    return "\n".join(["snapshot_time             1700000000.123456789 secs.nsecs",
                      *(row for row in rows if row.split()[1] != "0")]) + "\n"
