//! Most fields are the same as in the last event of their kind, and copying their bytes is quicker than encoding them.

use crate::values::Fields;

/// It serves one place in one format.
pub struct Memo<K> {
    key: Option<K>,
    bytes: Vec<u8>,
}

impl<K> Default for Memo<K> {
    fn default() -> Self {
        Self { key: None, bytes: Vec::new() }
    }
}

impl<K> Memo<K> {
    /// Writes the fields again if their key passes, and says whether it did.
    #[inline(always)]
    pub fn repeat(&self, out: &mut impl Fields, is_same: impl FnOnce(&K) -> bool) -> bool {
        let is_known = self.key.as_ref().is_some_and(is_same);
        if is_known {
            out.bytes().extend_from_slice(&self.bytes);
        }
        is_known
    }

    pub fn learn<F: Fields>(&mut self, out: &mut F, key: K, content: impl FnOnce(&mut F)) {
        let start = out.bytes().len();
        content(out);
        out.bytes()[start..].clone_into(&mut self.bytes);
        self.key = Some(key);
    }

    /// `content` must depend on nothing but `key`.
    #[inline(always)]
    pub fn put<F: Fields>(&mut self, out: &mut F, key: K, content: impl FnOnce(&mut F))
    where
        K: PartialEq,
    {
        if !self.repeat(out, |known| *known == key) {
            self.learn(out, key, content);
        }
    }
}
