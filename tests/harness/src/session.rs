//! A connection whose helpers panic with the SQL and the server's message.

use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use postgres::error::DbError;
use postgres::types::FromSqlOwned;
use postgres::{Client, Config, NoTls, SimpleQueryMessage};

use crate::Server;

pub struct Session<'a> {
    pub client: Client,
    pub server: &'a Server,
    pub database: String,
}

#[track_caller]
fn succeed<T>(sql: &str, result: Result<T, postgres::Error>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{sql}\nfailed: {}", error.as_db_error().map_or(format!("{error:?}"), DbError::to_string)),
    }
}

fn config(server: &Server, database: &str) -> Config {
    let mut config = Config::new();
    config.host_path(server.home()).user("postgres").dbname(database);
    config
}

impl<'a> Session<'a> {
    pub(crate) fn open(server: &'a Server, database: &str) -> Self {
        let client = config(server, database).connect(NoTls).unwrap();
        Self { client, server, database: database.into() }
    }

    /// Another connection to the same database.
    #[must_use]
    pub fn another(&self) -> Self {
        self.server.connect(&self.database)
    }

    /// Connects afresh, and from then on hands over the server's notices.
    pub fn reconnect_for_notices(&mut self) -> Receiver<DbError> {
        let (sender, notices) = mpsc::channel();
        let mut config = config(self.server, &self.database);
        self.client = config.notice_callback(move |notice| sender.send(notice).unwrap()).connect(NoTls).unwrap();
        notices
    }

    #[track_caller]
    pub fn run(&mut self, sql: &str) {
        succeed(sql, self.client.batch_execute(sql));
    }

    /// The first column of the only row.
    #[track_caller]
    pub fn get<T: FromSqlOwned>(&mut self, sql: &str) -> T {
        succeed(sql, self.client.query_one(sql, &[])).get(0)
    }

    /// All rows as text, a line each, with `|` between columns.
    #[track_caller]
    pub fn text(&mut self, sql: &str) -> String {
        let lines = succeed(sql, self.client.simple_query(sql)).into_iter().filter_map(|message| match message {
            SimpleQueryMessage::Row(row) => {
                Some(Vec::from_iter((0..row.len()).map(|i| row.get(i).unwrap_or("NULL"))).join("|"))
            }
            _ => None,
        });
        Vec::from_iter(lines).join("\n")
    }

    /// Asserts that `SELECT condition` is true.
    #[track_caller]
    pub fn check(&mut self, condition: &str) {
        assert_eq!(self.text(&format!("SELECT {condition}")), "t", "{condition}");
    }

    /// The error that the server must give.
    #[track_caller]
    pub fn error(&mut self, sql: &str) -> DbError {
        let Err(error) = self.client.batch_execute(sql) else { panic!("{sql}\nshould have failed") };
        error.as_db_error().unwrap_or_else(|| panic!("{sql}\nlost the connection: {error:?}")).clone()
    }

    #[track_caller]
    pub fn time(&mut self, sql: &str) -> Duration {
        let start = Instant::now();
        self.run(sql);
        start.elapsed()
    }

    pub fn psql(&self, script: &str) -> String {
        self.server.psql(&self.database, script)
    }

    pub fn load_sample_data(&self) {
        self.psql(r"\include examples/data.sql");
    }

    /// A figure from the backend's `/proc` status, such as `RssAnon`, in bytes.
    pub fn memory(&mut self, field: &str) -> usize {
        let pid = self.get("SELECT pg_backend_pid()");
        Self::memory_of(pid, field)
    }

    fn memory_of(pid: i32, field: &str) -> usize {
        let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
        let line = status.lines().find(|line| line.starts_with(field)).unwrap();
        1024 * line.split_whitespace().nth(1).unwrap().parse::<usize>().unwrap()
    }

    /// How far a statement raises the backend's private memory, sampled every millisecond.
    pub fn peak_memory_added(&mut self, sql: &str) -> usize {
        let (pid, before) = (self.get("SELECT pg_backend_pid()"), self.memory("RssAnon"));
        std::thread::scope(|scope| {
            let statement = scope.spawn(|| self.run(sql));
            let mut peak = before;
            while !statement.is_finished() {
                peak = peak.max(Self::memory_of(pid, "RssAnon"));
                std::thread::sleep(Duration::from_millis(1));
            }
            peak - before
        })
    }
}
