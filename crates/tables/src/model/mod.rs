//! The tables. Their names and columns are promises: add new ones at the end, and document them in `docs/query.md`.

/// Lists columns as `NAME [ROLE]: VALUE`, where the value is made from the row and its type gives the column's kind.
macro_rules! columns {
    ($type:ty, |$row:ident| $($name:ident $([$role:ident])?: $value:expr,)+) => {
        vec![$({
            use $crate::cell::IntoCell;
            use $crate::table::{Column, Getter, Role, Row};
            let get: Getter<$type> = |$row| $value.into_cell();
            let kind = super::kind_of(|$row: &Row<'static, $type>| $value);
            (Column { name: stringify!($name), kind, role: [$(Role::$role,)? Role::Plain][0] }, get)
        }),+]
    };
}

mod code;
mod device;
mod host;
mod json;
mod run;

use std::sync::LazyLock;

use crate::cell::{IntoCell, Kind};
use crate::table::{Column, Getter, Role, Row, Table};

static TABLES: LazyLock<Vec<Table>> = LazyLock::new(|| {
    vec![
        host::calls(),
        device::work(),
        device::allocations(),
        host::ranges(),
        host::marks(),
        host::frames(),
        device::counters(),
        code::samples(),
        code::kernel_lines(),
        host::stalls(),
        run::processes(),
        run::threads(),
        device::devices(),
        device::queues(),
        run::hosts(),
        code::stacks(),
        code::symbols(),
        code::modules(),
        code::sources(),
        code::blobs(),
        run::recordings(),
        run::windows(),
        run::clock_snapshots(),
        run::notes(),
    ]
});

pub fn tables() -> &'static [Table] {
    &TABLES
}

fn kind_of<T: 'static, V: IntoCell<'static>>(_: impl Fn(&Row<'static, T>) -> V) -> Kind {
    V::KIND
}

/// Puts the columns that say whose a row is before the others.
fn owned<T>(columns: Vec<(Column, Getter<T>)>) -> Vec<(Column, Getter<T>)> {
    let column = |name, kind| Column { name, kind, role: Role::Plain };
    let owner: [(Column, Getter<T>); 4] = [
        (column("host", Kind::Text), |row| row.owner.host.into_cell()),
        (column("rank", Kind::Integer), |row| row.owner.rank.into_cell()),
        (column("pid", Kind::Integer), |row| row.owner.pid.into_cell()),
        (column("process", Kind::Integer), |row| row.owner.process.into_cell()),
    ];
    owner.into_iter().chain(columns).collect()
}

/// As arguments and the timeline exports show handles, addresses and hashes.
fn hex(address: u64) -> String {
    format!("{address:#x}")
}
