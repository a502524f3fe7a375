//! The attributes of a job's work hold the ids of their own file, and a recording of the whole needs those of the whole.
//! Writing them anew costs more than the rest of a row, and a kernel's launches mostly have the same.

use gpuscope_trace::{Attributes, Reader, Work};

pub struct Restater {
    /// A single file's ids are right as they are.
    is_job: bool,
    /// By the id of the work's name, folded: the last attributes as they were read, and as they are written.
    last: [Option<(Attributes, Attributes)>; 256],
}

impl Restater {
    pub fn new(reader: &Reader) -> Self {
        Self { is_job: reader.parts().len() > 1, last: [const { None }; _] }
    }

    #[inline]
    pub fn restate(&mut self, work: &mut Work) {
        let Some(attributes) = work.attributes.as_mut().filter(|_| self.is_job) else { return };
        let last = &mut self.last[usize::from(work.name.unwrap_or(0) as u8)];
        last.take_if(|(read, _)| read != attributes);
        let learn = || (attributes.clone(), Attributes::from_encoded(&attributes.encoded()));
        *attributes = last.get_or_insert_with(learn).1.clone();
    }
}
