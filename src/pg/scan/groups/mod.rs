//! The states of the groups, within the memory that a hash aggregate may use.
//!
//! A group is started only if there is room for its states at their largest. The rows of other groups go to temporary
//! files, split by hash, and each file is a later pass. So a group gets all its rows in order and yields one state,
//! which a skimmed sketch needs to be at its most accurate.

mod key;
mod spill;

use bytemuck::{Pod, Zeroable};
use hashbrown::HashTable;
use pgrx::pg_sys::{self, Node, NullableDatum};

use self::key::ColumnCodec;
use self::spill::SpillFile;
use super::aggregate::Aggregate;
use super::input::{Batch, MAX_ROWS};
use crate::pg::aggregate::serialize;
use crate::pg::datum::NULL;
use crate::pg::error::Result;
use crate::pg::memory::Context;
use crate::sketch::hash::mix;
use crate::sketch::{Buffer, Builder, Entry, Host, Scale, collect};

/// How many files a pass spills to.
const FAN_OUT: usize = 32;

/// Adding so many rows to their groups takes about as long as a load from memory.
const ROWS_BETWEEN_PREFETCHES: usize = 8;

/// What a group takes beside its key and its states' rows, for each aggregate and once for itself.
const GROUP_OVERHEAD_BYTES: usize = 256;

/// What one row adds to one aggregate.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Addend {
    entry: Entry,
    /// The decimal places of the value, or too many if the row does not count.
    places: u64,
}

const NOTHING: Addend = Addend { entry: Entry { key: 0, value: 0.0 }, places: u64::MAX };

type List<'query, T> = Buffer<T, Context<'query>>;

struct Group<'query> {
    key: List<'query, u64>,
    /// One for each aggregate, once a row has counted for it.
    builders: List<'query, Option<Builder<Context<'query>>>>,
}

pub struct Groups<'query> {
    codecs: List<'query, ColumnCodec>,
    aggregates: List<'query, Aggregate<'query>>,
    /// None until the first row.
    pass: Option<Pass<'query>>,
    /// Files that are still to be read, each with the number of times that its rows have been spilled.
    waiting: List<'query, (SpillFile<'query>, u64)>,
    /// Working space for a batch: a key, each row's addends, and one aggregate's entries.
    key: List<'query, u64>,
    addends: List<'query, Addend>,
    entries: List<'query, Entry>,
    pub spilled_rows: usize,
    memory: Context<'query>,
}

/// One reading of the input or of a file.
struct Pass<'query> {
    groups: List<'query, Group<'query>>,
    /// Each group's hash and its place in the list.
    index: HashTable<(u64, usize), Context<'query>>,
    depth: u64,
    bytes_per_group: usize,
    bytes_left: isize,
    files: List<'query, SpillFile<'query>>,
}

impl<'query> Groups<'query> {
    /// # Safety
    /// The expressions must be those of the batches' grouped columns.
    pub unsafe fn new(
        grouped: &[*mut Node],
        aggregates: List<'query, Aggregate<'query>>,
        memory: Context<'query>,
    ) -> Self {
        Self {
            // SAFETY: as the caller promises.
            codecs: collect(grouped.iter().map(|&column| unsafe { ColumnCodec::of(column) }), memory),
            addends: collect(std::iter::repeat_n(NOTHING, MAX_ROWS * aggregates.len()), memory),
            entries: collect([NOTHING.entry; MAX_ROWS], memory),
            aggregates,
            pass: None,
            waiting: Buffer::new_in(memory),
            key: Buffer::new_in(memory),
            spilled_rows: 0,
            memory,
        }
    }

    pub fn clear(&mut self) {
        self.pass = None;
        self.waiting.clear();
    }

    pub fn add_batch(&mut self, batch: &mut Batch) -> Result<()> {
        if batch.rows().is_empty() {
            return Ok(());
        }
        if self.pass.is_none() {
            self.aggregates.iter_mut().for_each(Aggregate::start_scan);
            self.pass = Some(self.new_pass(0, None));
        }
        if self.codecs.is_empty() && !self.aggregates.iter().any(Aggregate::has_decimal_values) {
            self.add_to_only_group(batch)
        } else {
            self.add_row_by_row(batch)
        }
    }

    fn add_to_only_group(&mut self, batch: &mut Batch) -> Result<()> {
        let pass = self.pass.as_mut().expect("a pass has begun");
        let group = pass.find_or_start(&[], 0, self.aggregates.len()).expect("there is always room for one");
        for (number, (aggregate, builder)) in self.aggregates.iter_mut().zip(&mut group.builders).enumerate() {
            let (prefetch_more, arguments) = (batch.prefetcher(), batch.arguments(number));
            if let Some(entries) = aggregate.entries_in_place(&arguments) {
                builder_of(aggregate, builder)?.add_batch(entries, prefetch_more)?;
                continue;
            }
            let (entries, mut len) = (&mut self.entries[..], 0);
            aggregate.read(arguments, |_, entry, _| {
                entries[len] = entry;
                len += 1;
            })?;
            if len > 0 {
                builder_of(aggregate, builder)?.add_batch(entries[..len].iter().copied(), prefetch_more)?;
            }
        }
        Ok(())
    }

    fn add_row_by_row(&mut self, batch: &mut Batch) -> Result<()> {
        let (pass, count) = (self.pass.as_mut().expect("a pass has begun"), self.aggregates.len());
        self.addends[..count * batch.rows().last().map_or(0, |&last| usize::from(last) + 1)].fill(NOTHING);
        for (number, aggregate) in self.aggregates.iter_mut().enumerate() {
            let addends = &mut self.addends[..];
            aggregate.read(batch.arguments(number), |row, entry, scale| {
                addends[count * row + number] = Addend { entry, places: scale.places().into() };
            })?;
        }
        let prefetch_more = batch.prefetcher();
        for (index, row) in batch.rows().iter().map(|&row| usize::from(row)).enumerate() {
            if index % ROWS_BETWEEN_PREFETCHES == 0 {
                prefetch_more();
            }
            self.key.clear();
            for (number, codec) in self.codecs.iter().enumerate() {
                // SAFETY: `new` was promised that the columns are these codecs'.
                unsafe { codec.put(batch.grouped_column(number).get(row), &mut self.key) };
            }
            pass.add(&self.key, &self.addends[count * row..][..count], &self.aggregates)?;
        }
        Ok(())
    }

    /// A finished group's columns and its serialized states, made in `memory`.
    pub fn take_group<'row>(&mut self, memory: Context<'row>) -> Result<Option<[List<'row, NullableDatum>; 2]>> {
        let Some(mut group) = self.next_group()? else { return Ok(None) };
        let (mut key, mut columns, mut states) = (&group.key[..], Buffer::new_in(memory), Buffer::new_in(memory));
        for codec in &self.codecs {
            columns.push(codec.take(&mut key, memory)?);
        }
        for builder in &mut group.builders {
            let state = builder.as_mut().map(|builder| serialize(builder, memory)).transpose()?;
            states.push(state.map_or(NULL, |state| NullableDatum { value: state.datum(), isnull: false }));
        }
        Ok(Some([columns, states]))
    }

    fn next_group(&mut self) -> Result<Option<Group<'query>>> {
        while let Some(pass) = &mut self.pass {
            if let Some(group) = pass.groups.pop() {
                return Ok(Some(group));
            }
            let spilled = pass.files.drain(..).filter(|file| file.rows > 0);
            self.waiting.extend(spilled.map(|file| (file, pass.depth + 1)));
            self.pass = None;
            if let Some((file, depth)) = self.waiting.pop() {
                self.read_file(file, depth)?;
            }
        }
        Ok(None)
    }

    fn read_file(&mut self, file: SpillFile, depth: u64) -> Result<()> {
        self.spilled_rows += file.rows;
        let pass = self.new_pass(depth, Some(file.rows));
        let pass = self.pass.insert(pass);
        let addend_words = self.aggregates.len() * size_of::<Addend>() / size_of::<u64>();
        file.read(|mut block| {
            self.memory.check_interrupts();
            while let Some(&key_words) = block.split_off_first() {
                let (key, addends);
                (key, block) = block.split_at(key_words as usize);
                (addends, block) = block.split_at(addend_words);
                pass.add(key, bytemuck::cast_slice(addends), &self.aggregates)?;
            }
            Ok(())
        })
    }

    fn new_pass(&self, depth: u64, rows: Option<usize>) -> Pass<'query> {
        // SAFETY: it only reads two settings.
        let limit = unsafe { pg_sys::get_hash_memory_limit() };
        let sizes = self.aggregates.iter().map(Aggregate::state_bytes);
        let [full, per_row] = sizes.fold([0; 2], |sums, sizes| [sums[0] + sizes[0], sums[1] + sizes[1]]);
        // Few rows cannot make large states, however they fall into groups.
        let (set_aside, per_group) = match rows {
            Some(rows) if rows * per_row <= limit / 2 => (rows * per_row, 0),
            _ => (0, full),
        };
        Pass {
            groups: Buffer::new_in(self.memory),
            index: HashTable::new_in(self.memory),
            depth,
            bytes_per_group: per_group + GROUP_OVERHEAD_BYTES * (1 + self.aggregates.len()),
            bytes_left: (limit - set_aside) as isize,
            files: Buffer::new_in(self.memory),
        }
    }
}

impl<'query> Pass<'query> {
    #[inline(always)]
    fn add(&mut self, key: &[u64], addends: &[Addend], aggregates: &[Aggregate<'query>]) -> Result<()> {
        // The depth is the seed, so that keys which shared a file are split anew.
        let hash = key.iter().fold(self.depth, |hash, &word| mix(hash ^ word));
        let Some(group) = self.find_or_start(key, hash, aggregates.len()) else {
            // The hash table goes by the lowest bits and the highest.
            let file = &mut self.files[(hash >> 32) as usize % FAN_OUT];
            file.push([&[key.len() as u64], key, bytemuck::cast_slice(addends)]);
            return Ok(());
        };
        for ((addend, aggregate), builder) in addends.iter().zip(aggregates).zip(&mut group.builders) {
            if let Some(scale) = Scale::new(addend.places as u32) {
                builder_of(aggregate, builder)?.add_decimal(addend.entry, scale)?;
            }
        }
        Ok(())
    }

    /// None if the group is new and there is no room for it.
    #[inline(always)]
    fn find_or_start(&mut self, key: &[u64], hash: u64, aggregates: usize) -> Option<&mut Group<'query>> {
        let is_match = |&(known, place): &(u64, usize)| known == hash && self.groups[place].key.iter().eq(key);
        let place = match self.index.find(hash, is_match) {
            Some(&(_, place)) => place,
            None if self.files.is_empty() => self.start(key, hash, aggregates)?,
            None => return None,
        };
        Some(&mut self.groups[place])
    }

    #[inline(never)]
    fn start(&mut self, key: &[u64], hash: u64, aggregates: usize) -> Option<usize> {
        let (memory, place) = (*self.groups.allocator(), self.groups.len());
        self.bytes_left -= (self.bytes_per_group + 2 * size_of_val(key)) as isize;
        if self.bytes_left < 0 && place > 0 {
            self.files.resize_with(FAN_OUT, || SpillFile::new(memory));
            return None;
        }
        let builders = collect(std::iter::repeat_with(|| None).take(aggregates), memory);
        self.groups.push(Group { key: collect(key.iter().copied(), memory), builders });
        self.index.insert_unique(hash, (hash, place), |&(hash, _)| hash);
        Some(place)
    }
}

#[inline(always)]
fn builder_of<'a, 'query>(
    aggregate: &Aggregate<'query>,
    builder: &'a mut Option<Builder<Context<'query>>>,
) -> Result<&'a mut Builder<Context<'query>>> {
    Ok(match builder {
        Some(builder) => builder,
        place => place.insert(aggregate.new_builder()?),
    })
}
