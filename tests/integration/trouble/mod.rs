//! What goes wrong around agentmux: each fault is named, and loses nothing.

#[cfg(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64"))]
mod crashes;
mod files;
#[cfg(target_os = "linux")]
mod full_disk;
mod places;
#[cfg(target_os = "linux")]
mod soak;
