//! The firmware's binary record, as `kgd_pp_interface.h` in Linux lays it out.

use std::collections::BTreeMap;

use crate::Quantity::{self, *};
use crate::reading::named_bits;
use crate::{Reading, Usage};

/// The fields that we use, by the driver's names for them, as `offset:bytes:name`.
fn layout(format: u8, content: u8) -> Option<String> {
    const DISCRETE: &str = "40:2:average_gfxclk_frequency 54:2:current_gfxclk 58:2:current_uclk 72:2:current_fan_speed";
    const DISCRETE_1: &str = "4:2:temperature_edge 6:2:temperature_hotspot 8:2:temperature_mem 10:2:temperature_vrgfx \
        12:2:temperature_vrsoc 14:2:temperature_vrmem 16:2:average_gfx_activity 22:2:average_socket_power";
    const SERVER: &str = "4:2:temperature_hotspot 6:2:temperature_mem 8:2:temperature_vrsoc 10:2:curr_socket_power \
        12:2:average_gfx_activity";
    const APU: &str = "4:2:temperature_gfx 6:2:temperature_soc 28:2:average_gfx_activity 42:2:average_cpu_power \
        44:2:average_soc_power 46:2:average_gfx_power 76:2:current_gfxclk 80:2:current_uclk";
    let residencies = |first: usize| {
        RESIDENCIES[..5]
            .iter()
            .zip((first..).step_by(4))
            .map(|((name, _), at)| format!(" {at}:4:{name}"))
            .collect::<String>()
    };
    Some(match (format, content) {
        (1, 0) => format!(
            "{DISCRETE} 16:2:temperature_edge 18:2:temperature_hotspot 20:2:temperature_mem 22:2:temperature_vrgfx \
             24:2:temperature_vrsoc 26:2:temperature_vrmem 28:2:average_gfx_activity 34:2:average_socket_power"
        ),
        (1, 1 | 2) => format!("{DISCRETE} {DISCRETE_1}"),
        (1, 3) => format!("{DISCRETE} {DISCRETE_1} 106:2:voltage_gfx 108:2:voltage_mem 112:8:indep_throttle_status"),
        (1, 4) => format!("{SERVER} 240:2:current_gfxclk 280:2:current_uclk"),
        (1, 5) => format!("{SERVER} 312:2:current_gfxclk 352:2:current_uclk"),
        (1, 6) => format!("{SERVER} 264:2:current_gfxclk 304:2:current_uclk{}", residencies(36)),
        (1, 7 | 8) => format!("{SERVER} 296:2:current_gfxclk 336:2:current_uclk{}", residencies(44)),
        (2, 0) => "16:2:temperature_gfx 18:2:temperature_soc 46:2:average_cpu_power \
                   48:2:average_soc_power 50:2:average_gfx_power 80:2:current_gfxclk 84:2:current_uclk"
            .into(),
        (2, 1) => APU.into(),
        (2, 2..=4) => format!("{APU} 120:8:indep_throttle_status"),
        (3, 0) => "4:2:temperature_gfx 6:2:temperature_soc 40:2:temperature_skin 120:4:average_apu_power \
                   124:4:average_gfx_power 132:4:average_all_core_power 174:2:average_gfxclk_frequency \
                   186:2:average_uclk_frequency 228:4:throttle_residency_prochot 232:4:throttle_residency_spl \
                   236:4:throttle_residency_fppt 240:4:throttle_residency_sppt 248:4:throttle_residency_thm_gfx \
                   252:4:throttle_residency_thm_soc"
            .into(),
        _ => return None,
    })
}

/// Version 1.9 tags its fields with these ids instead.
const TAGGED: [(u64, &str); 12] = [
    (0, "temperature_hotspot"),
    (1, "temperature_mem"),
    (2, "temperature_vrsoc"),
    (3, "curr_socket_power"),
    (4, "average_gfx_activity"),
    (10, "prochot_residency_acc"),
    (11, "ppt_residency_acc"),
    (12, "socket_thm_residency_acc"),
    (13, "vr_thm_residency_acc"),
    (14, "hbm_thm_residency_acc"),
    (33, "current_gfxclk"),
    (37, "current_uclk"),
];

/// With hwmon's names where it has the sensor too.
const SENSORS: [(&str, Quantity, &str); 23] = [
    ("temperature_edge", Temperature, "edge"),
    ("temperature_gfx", Temperature, "edge"),
    ("temperature_hotspot", Temperature, "junction"),
    ("temperature_mem", Temperature, "mem"),
    ("temperature_vrgfx", Temperature, "vrgfx"),
    ("temperature_vrsoc", Temperature, "vrsoc"),
    ("temperature_vrmem", Temperature, "vrmem"),
    ("temperature_soc", Temperature, "soc"),
    ("temperature_skin", Temperature, "skin"),
    ("average_socket_power", Power, "PPT"),
    ("curr_socket_power", Power, "PPT"),
    ("average_apu_power", Power, "apu"),
    ("average_gfx_power", Power, "gfx"),
    ("average_cpu_power", Power, "cpu"),
    ("average_all_core_power", Power, "cpu"),
    ("average_soc_power", Power, "soc"),
    ("current_gfxclk", Clock, "core"),
    ("average_gfxclk_frequency", Clock, "core"),
    ("current_uclk", Clock, "memory"),
    ("average_uclk_frequency", Clock, "memory"),
    ("voltage_gfx", Voltage, "vddgfx"),
    ("voltage_mem", Voltage, "mem"),
    ("current_fan_speed", Fan, "fan1"),
];

const RESIDENCIES: [(&str, &str); 11] = [
    ("prochot_residency_acc", "thermal_prochot"),
    ("ppt_residency_acc", "power_ppt"),
    ("socket_thm_residency_acc", "thermal_socket"),
    ("vr_thm_residency_acc", "thermal_vr"),
    ("hbm_thm_residency_acc", "thermal_memory"),
    ("throttle_residency_prochot", "thermal_prochot"),
    ("throttle_residency_spl", "power_spl"),
    ("throttle_residency_fppt", "power_fppt"),
    ("throttle_residency_sppt", "power_sppt"),
    ("throttle_residency_thm_gfx", "thermal_gpu"),
    ("throttle_residency_thm_soc", "thermal_soc"),
];

#[rustfmt::skip]
const THROTTLE_BITS: [(u32, &str); 34] = [
    (0, "power_ppt0"), (1, "power_ppt1"), (2, "power_ppt2"), (3, "power_ppt3"), (4, "power_spl"), (5, "power_fppt"),
    (6, "power_sppt"), (7, "power_sppt_apu"),
    (16, "current_tdc_gfx"), (17, "current_tdc_soc"), (18, "current_tdc_mem"), (19, "current_tdc_vdd"),
    (20, "current_tdc_cvip"), (21, "current_edc_cpu"), (22, "current_edc_gfx"), (23, "current_apcc"),
    (32, "thermal_gpu"), (33, "thermal_core"), (34, "thermal_memory"), (35, "thermal_edge"), (36, "thermal_hotspot"),
    (37, "thermal_soc"), (38, "thermal_vr_gfx"), (39, "thermal_vr_soc"), (40, "thermal_vr_mem0"),
    (41, "thermal_vr_mem1"), (42, "thermal_liquid0"), (43, "thermal_liquid1"), (44, "thermal_vrhot0"),
    (45, "thermal_vrhot1"), (46, "thermal_prochot_cpu"), (47, "thermal_prochot_gfx"),
    (56, "ppm"), (57, "fit"),
];
const HOTSPOT_BIT: u64 = 1 << 36;
/// RDNA 3 sets the hotspot bit on idle, cool cards. No limit is set below this.
const COOLEST_THROTTLING_HOTSPOT: u64 = 90;

/// The raw value of each field that we use and the chip has.
pub fn fields(record: &[u8]) -> Option<BTreeMap<String, u64>> {
    let &[low, high, format, content, ..] = record else { return None };
    let record = record.get(..u16::from_le_bytes([low, high]).into())?;
    if (format, content) == (1, 9) {
        return tagged_fields(record);
    }
    let field = |field: &str| {
        let [offset, bytes, name] = *field.split(':').collect::<Vec<_>>() else { return None };
        Some((name.into(), integer(record.get(offset.parse().ok()?..)?.get(..bytes.parse().ok()?)?)?))
    };
    Some(layout(format, content)?.split(' ').filter_map(field).collect())
}

fn tagged_fields(record: &[u8]) -> Option<BTreeMap<String, u64>> {
    let (count, mut rest) = record.get(4..)?.split_first_chunk()?;
    let mut fields = BTreeMap::new();
    for _ in 0..u32::from_le_bytes(*count) {
        let tag = u64::from_le_bytes(rest.split_off(..8)?.try_into().ok()?);
        let (elements, id, width) = (tag as usize & 0x3ff, tag >> 10 & 0x3ff, 1 << (tag >> 21 & 3));
        let first = rest.split_off(..elements * width)?.get(..width).and_then(integer);
        fields.extend(
            TAGGED.iter().find(|(known, _)| *known == id).zip(first).map(|(&(_, name), value)| (name.into(), value)),
        );
    }
    Some(fields)
}

/// A field that the chip lacks is all ones.
fn integer(bytes: &[u8]) -> Option<u64> {
    bytes
        .iter()
        .any(|&byte| byte != 0xff)
        .then(|| bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
}

/// Adds what the reading still lacks.
pub fn decode(record: &[u8], reading: &mut Reading) {
    let Some(fields) = fields(record) else { return };
    let is_apu = record[2] != 1;
    if is_apu {
        // The whole chip's power comes from hwmon alone: here its unit depends on the firmware.
        if !reading.has(Power) {
            reading.sense(Power, "PPT", None);
        }
        reading.notes.push("Power is that of the whole chip, CPU included.".into());
    }
    for (field, quantity, name) in SENSORS {
        let Some(&raw) = fields.get(field) else { continue };
        let value = match (quantity, is_apu) {
            // Sensors that a board leaves out read 0.
            (Temperature | Voltage, _) if raw == 0 => continue,
            (Temperature, true) => raw as f64 / 100.0,
            (Power, true) | (Voltage, _) => raw as f64 / 1000.0,
            (Clock, _) => raw as f64 * 1e6,
            _ => raw as f64,
        };
        reading.sense(quantity, name, Some(value));
    }
    let activity = fields.get("average_gfx_activity").map(|&raw| match (record[2], record[3]) {
        (1, _) => raw as f64,
        // An APU's is in percent or in hundredths of one, by its firmware. Every chip with 2.1 has hundredths, and
        // only they go above 100. The driver's own file, which comes first, is always right.
        (_, content) if content == 1 || raw > 100 => raw as f64 / 100.0,
        _ => raw as f64,
    });
    reading.busy = reading.busy.or(activity.map(|percent| (Usage::percent(Some(percent)), "gpu_metrics")));
    let is_cool = fields.get("temperature_hotspot").is_some_and(|&celsius| celsius < COOLEST_THROTTLING_HOTSPOT);
    let bits = fields.get("indep_throttle_status").map(|bits| if is_cool { bits & !HOTSPOT_BIT } else { *bits });
    reading.throttle_reasons = bits.map(|bits| named_bits(bits, &THROTTLE_BITS));
    reading.throttle_counters =
        RESIDENCIES.iter().filter_map(|&(field, reason)| Some((reason, *fields.get(field)?))).collect();
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn a_tagged_record_is_read_past_fields_that_we_do_not_use() {
        let field = |id: u64, kind: u64, count: u64, values: &[u8]| {
            [&(kind << 20 | id << 10 | count).to_le_bytes(), values].concat()
        };
        let body = [field(7, 6, 1, &[1; 8]), field(33, 2, 2, &[0x34, 0x08, 0, 0]), field(0, 2, 1, &[0xff; 2])].concat();
        let record = [&[8 + body.len() as u8, 0, 1, 9, 3, 0, 0, 0], &body[..]].concat();
        assert_eq!(fields(&record), Some([("current_gfxclk".into(), 2100)].into()));
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_record_shorter_than_its_header_says_gives_nothing(
            format in 1u8..4, content in 0u8..10, size in 0u16..400, body in prop::collection::vec(any::<u8>(), 0..400),
        ) {
            let record = [&size.to_le_bytes()[..], &[format, content], &body].concat();
            let mut reading = Reading::default();
            decode(&record, &mut reading);
            prop_assert!(usize::from(size) <= record.len() || reading == Reading::default());
        }
    }
}
