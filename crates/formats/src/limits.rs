//! What is refused. `docs/import.md` lists the same figures.

/// Of arrays and objects in JSON.
pub const DEPTH: usize = 64;
/// Of one event, string or line.
pub const ITEM_BYTES: usize = 16 << 20;
/// Packed data may grow this many times, beyond a first allowance. Real traces grow 10 to 50 times.
pub const GROWTH: u64 = 500;
const GROWTH_ALLOWANCE: u64 = 64 << 20;

/// What so many packed bytes may grow to.
pub fn unpacked(packed: u64) -> u64 {
    GROWTH_ALLOWANCE.saturating_add(packed.saturating_mul(GROWTH))
}

/// Of all distinct names, threads, queues and open spans, which stay in memory.
pub const NAME_BYTES: usize = 256 << 20;
