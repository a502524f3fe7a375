//! NVTX. It is only headers, so each library of a program has a copy, which loads us and asks to have its tables filled.

mod attributes;
mod events;
mod names;

use std::ffi::{c_int, c_uint, c_void};

use self::attributes::{Attributes, Narrow, Wide};
use self::events::*;
use crate::guard::unnoticed;
use crate::libraries;
use crate::process;

const CALLBACKS_TABLE: u32 = 1;
const CORE_MODULE: c_int = 1;
const CORE2_MODULE: c_int = 5;

type GetExportTable = unsafe extern "C" fn(u32) -> *const Callbacks;
/// Each entry points to the variable through which one function is called.
type Table = *const *mut *const c_void;

#[repr(C)]
struct Callbacks {
    size: usize,
    get_table: Option<unsafe extern "C" fn(c_int, *mut Table, *mut c_uint) -> c_int>,
}

macro_rules! functions {
    ($($id:literal $function:expr,)+) => { [$(($id, $function as *const c_void)),+] };
}

/// With 0, this copy of NVTX does nothing from then on.
///
/// # Safety
///
/// NVTX calls it.
#[unsafe(no_mangle)]
unsafe extern "C" fn InitializeInjectionNvtx2(get_export_table: GetExportTable) -> c_int {
    // SAFETY: the function and the tables are NVTX's, and a tool of that name takes what we do.
    let attach = || unsafe {
        process::attach().then_some(())?;
        // NVTX would have turned to it if the recorder had not named us.
        if let Some(tool) = libraries::symbol(libc::RTLD_DEFAULT, c"InitializeInjectionNvtx2Preinject") {
            process::report_problem("NVTX serves one tool, and is left to the one that the program has loaded");
            return Some(std::mem::transmute::<usize, unsafe extern "C" fn(GetExportTable) -> c_int>(tool)(
                get_export_table,
            ));
        }
        libraries::clear_error();
        let callbacks = get_export_table(CALLBACKS_TABLE).as_ref().filter(|it| it.size >= size_of::<Callbacks>())?;
        let core = functions![
            1 mark::<Attributes>, 2 mark::<Narrow>, 3 mark::<Wide>,
            4 start::<Attributes>, 5 start::<Narrow>, 6 start::<Wide>, 7 end,
            8 push::<Attributes>, 9 push::<Narrow>, 10 push::<Wide>, 11 pop,
            12 name_category::<Narrow>, 13 name_category::<Wide>, 14 name_thread::<Narrow>, 15 name_thread::<Wide>,
        ];
        let with_domains = functions![
            1 mark_in::<Attributes>, 2 start_in::<Attributes>, 3 end_in, 4 push_in::<Attributes>, 5 pop_in,
            8 name_category_in::<Narrow>, 9 name_category_in::<Wide>,
            10 register_string::<Narrow>, 11 register_string::<Wide>, 12 create_domain::<Narrow>, 13 create_domain::<Wide>,
        ];
        fill(callbacks, CORE_MODULE, &core)?;
        // The first versions have no domains.
        fill(callbacks, CORE2_MODULE, &with_domains);
        Some(1)
    };
    unnoticed(attach).flatten().unwrap_or(0)
}

/// # Safety
///
/// Each function has the signature that NVTX gives that id.
unsafe fn fill(callbacks: &Callbacks, module: c_int, functions: &[(usize, *const c_void)]) -> Option<()> {
    let (mut table, mut size): (Table, _) = (std::ptr::null(), 0);
    // SAFETY: the table has `size` entries, each null or the address of a variable.
    unsafe {
        (callbacks.get_table?(module, &raw mut table, &raw mut size) != 0 && !table.is_null()).then_some(())?;
        for &(id, function) in functions.iter().filter(|&&(id, _)| id < size as usize) {
            if let Some(variable) = table.add(id).read().as_mut() {
                *variable = function;
            }
        }
    }
    Some(())
}
