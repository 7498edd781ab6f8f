//! Temporary files for the rows of groups that do not fit in memory yet.

use std::ffi::c_void;

use pgrx::pg_sys::{self, BufFile};

use crate::pg::memory::Context;
use crate::sketch::Buffer;

/// Records are gathered into blocks of about this many words, since each call into PostgreSQL costs more than a record.
const BLOCK_WORDS: usize = 1000;

/// Words that are written in records, and then read once in blocks of whole records.
pub struct SpillFile<'query> {
    /// Opened when the first block is full. PostgreSQL closes it if the query fails.
    file: Option<*mut BufFile>,
    blocks: usize,
    block: Buffer<u64, Context<'query>>,
    pub rows: usize,
}

impl<'query> SpillFile<'query> {
    pub fn new(memory: Context<'query>) -> Self {
        Self { file: None, blocks: 0, block: Buffer::new_in(memory), rows: 0 }
    }

    #[inline]
    pub fn push(&mut self, record: [&[u64]; 3]) {
        if self.block.len() >= BLOCK_WORDS {
            self.write_block();
        }
        record.into_iter().flatten().for_each(|&word| self.block.push(word));
        self.rows += 1;
    }

    fn write_block(&mut self) {
        // SAFETY: the file is open, and each write is of a whole slice.
        self.block.allocator().enter(|| unsafe {
            let file = *self.file.get_or_insert_with(|| pg_sys::BufFileCreateTemp(false));
            for words in [&[self.block.len() as u64][..], &self.block] {
                pg_sys::BufFileWrite(file, words.as_ptr().cast::<c_void>().cast_mut() as _, size_of_val(words));
            }
        });
        self.block.clear();
        self.blocks += 1;
    }

    /// Visits the blocks in the order in which they were written.
    pub fn read<E>(self, mut visit: impl FnMut(&[u64]) -> Result<(), E>) -> Result<(), E> {
        if let Some(file) = self.file {
            // SAFETY: the file is open, and each read fills no more than its slice.
            let read = |words: &mut [u64]| unsafe {
                let len = pg_sys::BufFileRead(file, words.as_mut_ptr().cast(), size_of_val(words));
                assert_eq!(len, size_of_val(words), "a temporary file is cut short");
            };
            // SAFETY: the file is open. Mode 0 is `SEEK_SET`.
            assert_eq!(unsafe { pg_sys::BufFileSeek(file, 0, 0, 0) }, 0, "a temporary file cannot be rewound");
            let mut block = Buffer::new_in(*self.block.allocator());
            for _ in 0..self.blocks {
                let mut len = [0];
                read(&mut len);
                block.resize(len[0] as usize, 0);
                read(&mut block);
                visit(&block)?;
            }
        }
        visit(&self.block)
    }
}

impl Drop for SpillFile<'_> {
    fn drop(&mut self) {
        // Closing can raise an error of its own, which must not happen while another is on its way out.
        if let Some(file) = self.file.filter(|_| !std::thread::panicking()) {
            // SAFETY: the file is open.
            unsafe { pg_sys::BufFileClose(file) }
        }
    }
}
