//! The kernel's formats, and the joining of their events into jobs.

use gpuscope_ktrace::{ByteOrder, Decoder, DeviceHint, FieldKind, Format, Job, Sink};

const FIELD_BYTES: usize = 200;
const TEXTS: [&str; 8] = ["gfx", "virtio_gpu", "v3d_bin", "rcs0", "ring0", "pan_js", "0.gpu", "other"];

/// [Files](crate::files) with formats, each named after its system, and then `events`. An event there is a byte that
/// chooses its format, one for its time, and one for each field. So few values make it likely that two events meet.
pub fn decode(input: &[u8]) -> bool {
    let parse = |(system, text)| Format::parse(system, &String::from_utf8_lossy(text)).ok();
    let formats = Vec::from_iter(crate::files(input).filter_map(parse));
    let events = crate::files(input).filter(|(name, _)| *name == "events");
    let mut bytes = events.flat_map(|(_, bytes)| bytes.iter().copied());
    let (mut decoder, mut time) = (Decoder::new(formats.iter().cloned(), ByteOrder::Little), 0u64);
    _ = decoder.wanted().count();
    while let Some((choice, step)) = bytes.next().zip(bytes.next()) {
        time = time.wrapping_add(number(step));
        match formats.get(usize::from(choice) % (formats.len() + 1)) {
            Some(format) => decoder.feed(time, None, &record(format, &mut bytes), &mut Checked),
            None => decoder.gap(&mut Checked),
        }
    }
    let totals = decoder.finish(&mut Checked);
    _ = gpuscope_ktrace::rows::notes(&totals);
    totals.jobs > 0
}

fn number(byte: u8) -> u64 {
    if byte < 0xc0 { u64::from(byte % 4) } else { u64::MAX >> (byte % 64) }
}

fn record(format: &Format, bytes: &mut impl Iterator<Item = u8>) -> Vec<u8> {
    let mut record = vec![0; FIELD_BYTES];
    for (field, byte) in format.fields.iter().zip(bytes) {
        let value = match field.kind {
            FieldKind::DataLoc => {
                let text = TEXTS[usize::from(byte) % TEXTS.len()];
                record.extend(text.bytes());
                (text.len() << 16 | (record.len() - text.len())) as u64
            }
            _ => number(byte),
        };
        let place = record.iter_mut().skip(field.offset).take(field.size);
        place.zip(value.to_le_bytes()).for_each(|(place, byte)| *place = byte);
    }
    record[..2].copy_from_slice(&format.id.to_le_bytes());
    record
}

struct Checked;

impl Sink for Checked {
    fn device(&mut self, hint: DeviceHint, _: Option<u32>) -> u32 {
        if let DeviceHint::Minor(minor) = hint { minor } else { 0 }
    }

    fn job(&mut self, job: Job) {
        assert!(job.start <= job.end && job.start.is_some() == job.end.is_some(), "{job:?}");
        assert_eq!(job.start.is_some(), job.timing.is_some(), "{job:?}");
        gpuscope_ktrace::rows::work(&job, 0, 0, |_| 0);
    }

    fn vblank(&mut self, _: u64, _: u32, _: u64) {}

    fn reading(&mut self, _: u64, _: u32, _: &'static str, _: &'static str, _: i64) {}
}
