//! Preloaded into a process, this moves its wall clock by the seconds in the file that `CLOCK_SHIFT` names.

#![allow(unsafe_code, reason = "it replaces a function of the C library")]

use std::ffi::{c_char, c_int, c_void};

type Clock = unsafe extern "C" fn(c_int, *mut i64) -> c_int;

const CLOCK_REALTIME: c_int = 0;
const RTLD_NEXT: *mut c_void = std::ptr::without_provenance_mut(usize::MAX);

unsafe extern "C" {
    fn dlsym(handle: *mut c_void, symbol: *const c_char) -> Option<Clock>;
}

/// # Safety
/// `time` points to a `timespec`, whose first field is the seconds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clock_gettime(clock: c_int, time: *mut i64) -> c_int {
    let Some(real) = (unsafe { dlsym(RTLD_NEXT, c"clock_gettime".as_ptr()) }) else { return -1 };
    let outcome = unsafe { real(clock, time) };
    if outcome == 0 && clock == CLOCK_REALTIME {
        unsafe { *time += shift().unwrap_or(0) };
    }
    outcome
}

fn shift() -> Option<i64> {
    std::fs::read_to_string(std::env::var_os("CLOCK_SHIFT")?).ok()?.parse().ok()
}
