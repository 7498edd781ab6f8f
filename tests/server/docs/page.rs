//! A page's `sql` blocks, and the `text` blocks that show their output.

use std::sync::Mutex;
use std::{env, fs};

use harness::{Session, project_path};

const MARKER: &str = "--end of block--\n";

pub struct Section {
    pub page: String,
    pub title: String,
    /// SQL, and what it prints.
    blocks: Vec<(String, String)>,
}

/// The parts of a page between its second-level headings that have SQL. The page must have some.
pub fn sections(page: &str) -> Vec<Section> {
    let text = fs::read_to_string(project_path(page)).unwrap();
    let sections = text.split("\n## ").map(|section| {
        let blocks = section.split("```sql\n").skip(1).map(|rest| {
            let (sql, rest) = rest.split_once("```\n").unwrap();
            let shown = rest.strip_prefix("```text\n").map_or("", |rest| rest.split_once("```").unwrap().0);
            (sql.into(), shown.into())
        });
        Section { page: page.into(), title: section.lines().next().unwrap().into(), blocks: blocks.collect() }
    });
    let sections = Vec::from_iter(sections.filter(|section| !section.blocks.is_empty()));
    assert!(!sections.is_empty(), "{page} has no SQL");
    let blocks = || sections.iter().flat_map(|section| &section.blocks);
    assert_eq!(blocks().count(), fences(&text, "sql"), "{page} has SQL that is not run");
    let outputs = blocks().filter(|(_, shown)| !shown.is_empty()).count();
    let is_being_rewritten = env::var_os("AMS_BLESS").is_some();
    assert!(is_being_rewritten || outputs == fences(&text, "text"), "{page} shows output that is not checked");
    sections
}

/// How many code blocks are marked with this language, even in a spelling that [`sections`] would pass over.
pub fn fences(text: &str, language: &str) -> usize {
    text.lines().filter(|line| line.trim_start().starts_with("```") && line.to_lowercase().contains(language)).count()
}

impl Section {
    pub fn sql(&self) -> String {
        let blocks = self.blocks.iter().map(|(sql, _)| format!("{sql}\\echo {MARKER}"));
        format!("\\pset footer off\n{}", String::from_iter(blocks))
    }

    pub fn run(&self, db: &Session) {
        self.check(&db.psql(&self.sql()));
    }

    /// Compares what `psql` printed with the page. With `AMS_BLESS` set, rewrites the page instead.
    pub fn check(&self, printed: &str) {
        assert_eq!(printed.matches(MARKER).count(), self.blocks.len(), "not every block of {} ran", self.title);
        for ((sql, shown), printed) in self.blocks.iter().zip(printed.split(MARKER)) {
            let lines = printed.lines().map(str::trim_end).filter(|line| !line.is_empty());
            let printed = String::from_iter(lines.map(|line| format!("{line}\n")));
            if printed != *shown && env::var_os("AMS_BLESS").is_some() {
                static PAGES: Mutex<()> = Mutex::new(());
                let (_lock, path) = (PAGES.lock(), project_path(&self.page));
                let block = |output| format!("{sql}```\n```text\n{output}```");
                fs::write(&path, fs::read_to_string(&path).unwrap().replace(&block(shown), &block(&printed))).unwrap();
            } else {
                assert!(printed == *shown, "{}:\n{sql}\nprints\n{printed}\nnot\n{shown}", self.page);
            }
        }
    }
}
