//! The linker chooses the locations of attributes, and too many calls use them to map them all in a replay. So made-up
//! calls before the link bind each to where it turned out to be.

use std::ffi::CStr;

use gpuscope_ring::argument::Shape;

use super::super::hooks::Call;
use super::send;
use super::state::Driver;

const LINK_STATUS: u32 = 0x8b82;
const ACTIVE_ATTRIBUTES: u32 = 0x8b89;
const LONGEST_ATTRIBUTE: u32 = 0x8b8a;

pub fn pin_attributes(call: &Call, driver: &Driver) -> Option<()> {
    let (entries, program) = (&driver.entries, call.arguments[0] as usize);
    let ask = |name| driver.ask::<u32>(entries.get_program, program as u32, name) as usize;
    let is_program = entries.is_program.filter(|_| driver.attributes > 0)?;
    // SAFETY: it takes no pointer.
    (unsafe { is_program.call([program]) } as u8 != 0 && ask(LINK_STATUS) != 0).then_some(())?;
    let bind = call.plan.function.name.replace("LinkProgram", "BindAttribLocation");
    for index in 0..ask(ACTIVE_ATTRIBUTES) {
        let (mut name, mut unused) = (vec![0u8; ask(LONGEST_ATTRIBUTE) + 1], 0u32);
        let (text, unused) = (name.as_mut_ptr() as usize, &raw mut unused as usize);
        // SAFETY: the first writes a C string that fits, and two integers. The second reads that string.
        let location = unsafe {
            entries.get_active_attribute?.call([program, index, name.len(), 0, unused, unused, text]);
            entries.get_attribute_location?.call([program, text]) as i32
        };
        let name = CStr::from_bytes_until_nul(&name).ok()?.to_bytes();
        if location >= 0 && !name.starts_with(b"gl_") {
            send::argument(2, false, Shape::Text, name);
            send::made_up(&bind, &[program as u64, location as u64, text as u64]);
        }
    }
    Some(())
}
