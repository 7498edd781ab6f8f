//! A moving frame has the bytes of a recomputation, and seldom needs one.

use std::ops::Range;

use ams::sketch::{Builder, Config, Entry, Heap, Mode, Scale, Sketch, Window, algebra};
use harness::data::Random;
use harness::sketches::{Stored, shape, summing};

type Row = (Entry, Scale);

fn config(width: usize) -> Config<'static> {
    Config::new(shape(width, 2), 7, "number")
}

fn build(mode: Mode, width: usize, rows: &[Row]) -> Stored {
    let mut builder = Builder::new(mode, if rows.is_empty() { Config::default() } else { config(width) }, Heap);
    rows.iter().for_each(|&(entry, scale)| builder.add_decimal(entry, scale).unwrap());
    Stored::of(builder.into_sketch())
}

/// Small values of both signs and zero, a few of them decimals.
fn rows(random: &mut Random, count: usize, keys: usize, most_places: usize) -> Vec<Row> {
    let row = |_| {
        let places = if random.below(10) == 0 { random.below(most_places + 1) } else { 0 };
        let entry = Entry { key: random.below(keys) as u64, value: 25.0 * (random.below(5) as f64 - 2.0) };
        (entry, Scale::new(places as u32).unwrap())
    };
    (0..count).map(row).collect()
}

/// Frames of up to `longest` parts, whose two ends move by uneven steps.
fn frames(random: &mut Random, parts: usize, longest: usize) -> Vec<Range<usize>> {
    let (mut frames, mut start, mut end) = (Vec::new(), 0, 0);
    while end < parts {
        end = parts.min(end + random.below(4));
        start = (start + random.below(3)).clamp(end.saturating_sub(longest), end);
        frames.push(start..end);
    }
    frames
}

/// Moves through the frames as PostgreSQL does, checks each, and returns how often it had to start again.
fn slide(
    frames: &[Range<usize>],
    new: fn(Heap) -> Window<Heap>,
    add: impl Fn(&mut Window<Heap>, usize) -> bool,
    remove: impl Fn(&mut Window<Heap>, usize) -> bool,
    expected: impl Fn(Range<usize>) -> Stored,
) -> usize {
    let (mut window, mut held, mut restarts) = (new(Heap), 0..0, 0);
    for frame in frames {
        if frame.start > held.end || !(held.start..frame.start).all(|part| remove(&mut window, part)) {
            (window, held.end, restarts) = (new(Heap), frame.start, restarts + 1);
        }
        assert!((held.end..frame.end).all(|part| add(&mut window, part)));
        held = frame.clone();
        assert_eq!(Stored::of(window.finish(Heap)), expected(held.clone()), "{frame:?}");
    }
    assert_eq!(Stored::of(window.into_builder().unwrap().into_sketch()), expected(held));
    restarts
}

fn slide_rows(frames: &[Range<usize>], width: usize, rows: &[Row]) -> usize {
    slide(
        frames,
        Window::of_rows,
        |window, i| window.add_row(config(width), rows[i].0, rows[i].1).unwrap(),
        |window, i| window.remove_row(config(width), rows[i].0, rows[i].1).unwrap(),
        |frame| build(Mode::Plain, width, &rows[frame]),
    )
}

fn slide_sketches(frames: &[Range<usize>], parts: &[Stored]) -> usize {
    slide(
        frames,
        Window::of_sketches,
        |window, i| parts[i].with(|part| window.add_sketch(part)).unwrap(),
        |window, i| parts[i].with(|part| window.remove_sketch(part)).unwrap(),
        |frame| Stored::of(summing(&parts[frame]).into_sketch()),
    )
}

fn steady(parts: usize, len: usize) -> Vec<Range<usize>> {
    (1..=parts).map(|end| end.saturating_sub(len)..end).collect()
}

#[test]
fn frames_of_rows_match_a_recomputation() {
    for seed in 0..300 {
        let random = &mut Random::new(seed);
        let (width, longest) = ([1, 4, 16, 64][random.below(4)], 1 + random.below(120));
        // Runs of few keys and of many take the frame across the limit both ways.
        let runs = [3, 500, width / 4 + 2, 40, 2].map(|keys| rows(random, 100, keys, 4)).concat();
        slide_rows(&frames(random, runs.len(), longest), width, &runs);
    }
}

#[test]
fn frames_of_sketches_match_a_recomputation() {
    for seed in 0..200 {
        let random = &mut Random::new(seed);
        let (width, longest, keys) = ([4, 16, 64][random.below(3)], 1 + random.below(40), 2 << random.below(10));
        let mut parts: Vec<Stored> = Vec::new();
        while parts.len() < 150 {
            let count = if random.below(40) == 0 { width } else { random.below(width / 4 + 1) };
            parts.push(match (random.below(8), parts.last()) {
                (0, _) => Stored::of(Sketch::empty(Config { key_type: None, ..config(width) }, Heap)),
                (1 | 2, Some(last)) => Stored::of(last.with(|last| algebra::multiply(last, -1.0, Heap)).unwrap()),
                _ => build(Mode::Plain, width, &rows(random, count, keys, 4)),
            });
        }
        slide_sketches(&frames(random, parts.len(), longest), &parts);
    }
}

#[test]
fn a_sum_is_exact_again_when_very_many_keys_cancel_or_leave() {
    let part = |first: u64, value| {
        build(Mode::Plain, 64, &Vec::from_iter((first..first + 7).map(|key| (Entry { key, value }, Scale::ZERO))))
    };
    let parts = [1.0, -1.0, 2.0].into_iter().flat_map(|value| (0..60).map(move |i| part(7 * i, value)));
    let parts = Vec::from_iter(parts.chain((0..130).map(|_| part(0, 1.0))));
    assert!(Stored::of(summing(&parts[..120]).into_sketch()).with(|sum| sum.is_exact()));
    for len in [50, 119, 120] {
        assert!(slide_sketches(&steady(parts.len(), len), &parts) <= parts.len() / len);
    }
}

#[test]
fn hovering_at_the_limit_never_starts_again() {
    let rows = rows(&mut Random::new(1), 2000, 24, 0);
    let frames = steady(rows.len(), 27);
    let is_exact = |frame: &&Range<usize>| build(Mode::Plain, 64, &rows[(*frame).clone()]).with(|s| s.is_exact());
    assert!((400..1600).contains(&frames.iter().filter(is_exact).count()));
    assert_eq!(slide_rows(&frames, 64, &rows), 0);
    let parts = Vec::from_iter(rows.chunks(1).map(|row| build(Mode::Plain, 64, row)));
    assert_eq!(slide_sketches(&steady(parts.len(), 45), &parts), 0);
}

#[test]
fn what_might_not_subtract_exactly_is_refused() {
    let rows = |value: fn(f64) -> f64| {
        Vec::from_iter((1..200).map(|key| (Entry { key, value: value(key as f64) }, Scale::ZERO)))
    };
    let plain = build(Mode::Plain, 64, &rows(|i| i * 99.0));
    let refused = [
        build(Mode::Skim, 64, &rows(|i| i)),
        build(Mode::Plain, 64, &rows(|i| i / 7.0)),
        build(Mode::Plain, 64, &rows(|i| i / 7.0)[..3]),
        build(Mode::Plain, 64, &rows(|_| 3e15)[..1]),
        Stored::of(plain.with(|plain| algebra::compact(plain, Heap))),
    ];
    for part in refused {
        let mut window = Window::of_sketches(Heap);
        assert!(plain.with(|plain| window.add_sketch(plain)).unwrap());
        assert!(!part.with(|part| window.add_sketch(part)).unwrap());
        assert_eq!(Stored::of(window.into_builder().unwrap().into_sketch()), plain);
    }
}
