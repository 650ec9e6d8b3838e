//! Tells a network file system, on which SQLite's shared memory is not shared, from a local one.

use std::path::Path;

#[cfg(target_os = "linux")]
pub(crate) fn is_remote(folder: &Path) -> bool {
    // From statfs(2) and each file system's own headers.
    const REMOTE: [u32; 11] = [
        0x6969,      // NFS
        0x517b,      // SMB
        0xfe53_4d42, // SMB2
        0xff53_4d42, // CIFS
        0x5346_414f, // AFS
        0x00c3_6400, // Ceph
        0x0102_1997, // 9P
        0x0bd0_0bd0, // Lustre
        0x4750_4653, // GPFS
        0x1983_0326, // BeeGFS
        0x6573_5546, // FUSE, such as sshfs
    ];
    rustix::fs::statfs(folder).is_ok_and(|system| REMOTE.contains(&(system.f_type as u32)))
}

#[cfg(target_os = "macos")]
pub(crate) fn is_remote(folder: &Path) -> bool {
    const MNT_LOCAL: u32 = 0x1000;
    rustix::fs::statfs(folder).is_ok_and(|system| system.f_flags & MNT_LOCAL == 0)
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
pub(crate) fn is_remote(folder: &Path) -> bool {
    use std::path::{Component, Prefix};

    // Resolving the path turns a mapped drive into its share.
    folder.canonicalize().is_ok_and(|path| {
        matches!(path.components().next(),
            Some(Component::Prefix(prefix)) if matches!(prefix.kind(), Prefix::VerbatimUNC(..)))
    })
}
