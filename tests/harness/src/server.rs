//! Throwaway PostgreSQL servers, inside the private copy that `scripts/with-postgres` makes.

use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, fs, process, thread};

use crate::{Session, project_path};

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

/// Listens only on a socket in its own directory. Stops when dropped.
pub struct Server {
    bin: PathBuf,
    home: PathBuf,
}

fn path_from(variable: &str) -> PathBuf {
    env::var_os(variable).unwrap_or_else(|| panic!("{variable} is not set: run this through make")).into()
}

fn next_number() -> usize {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    COUNT.fetch_add(1, Ordering::Relaxed)
}

impl Server {
    pub fn start(settings: &[&str]) -> Self {
        let server = Self::create("AMS_BIN", settings);
        server.control(&["start"]);
        server
    }

    /// Makes a cluster with the programs that an environment variable names, and leaves it stopped.
    pub fn create(bin_variable: &str, settings: &[&str]) -> Self {
        let home = path_from("AMS_SERVERS").join(format!("{}-{}", process::id(), next_number()));
        fs::DirBuilder::new().mode(0o700).create(&home).unwrap();
        if rustix::process::geteuid().is_root() {
            chown(&home, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let server = Self { bin: path_from(bin_variable), home };
        let options = ["-U", "postgres", "--auth=trust", "-E", "UTF8", "--no-locale", "--no-sync", "--data-checksums"];
        server.run_as_owner("initdb", &options);

        let mut file = fs::File::options().append(true).open(server.data().join("postgresql.conf")).unwrap();
        writeln!(file, "unix_socket_directories = '{}'", server.home.display()).unwrap();
        for setting in ["listen_addresses = ''", "fsync = off", "timezone = 'UTC'"].iter().chain(settings) {
            writeln!(file, "{setting}").unwrap();
        }
        server
    }

    pub fn bin(&self) -> &Path {
        &self.bin
    }

    /// Holds the socket, and is a place for files that the server reads or writes.
    pub fn home(&self) -> &Path {
        &self.home
    }

    pub fn data(&self) -> PathBuf {
        self.home.join("data")
    }

    /// Runs `pg_ctl`.
    pub fn control(&self, arguments: &[&str]) {
        self.run_as_owner("pg_ctl", &[&["--wait", "--log=log"], arguments].concat());
    }

    /// Runs one of PostgreSQL's programs as the cluster's owner, and returns what it printed.
    pub fn run_as_owner(&self, program: &str, arguments: &[&str]) -> String {
        let output = self.owner_command(program).args(arguments).output().unwrap();
        let log = || fs::read_to_string(self.home.join("log")).unwrap_or_default();
        assert!(output.status.success(), "{program} failed: {output:?}\n{}", log());
        String::from_utf8(output.stdout).unwrap()
    }

    fn owner_command(&self, program: &str) -> Command {
        let mut command = self.command(self.bin.join(program));
        command.current_dir(&self.home).env("PGDATA", self.data());
        if rustix::process::geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    /// A command that can reach this server, and none that the user's environment names.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        let inherited = env::vars_os().filter(|(name, _)| {
            let name = name.to_string_lossy();
            !name.starts_with("PG") && name != "RUST_BACKTRACE"
        });
        command.env_clear().envs(inherited).env("LC_ALL", "C").env("PGCLIENTENCODING", "UTF8");
        command.env("PGHOST", &self.home).env("PGUSER", "postgres").current_dir(project_path(""));
        command
    }

    /// Runs a script in one session of `psql`, and returns what it printed. It must not fail.
    pub fn psql(&self, database: &str, script: &str) -> String {
        let mut command = self.command(self.bin.join("psql"));
        command.args(["-X", "-q", "-v", "ON_ERROR_STOP=1", database]);
        let mut psql = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut input = psql.stdin.take().unwrap();
        let output = thread::scope(|scope| {
            scope.spawn(move || input.write_all(script.as_bytes()));
            psql.wait_with_output().unwrap()
        });
        assert!(output.status.success(), "psql failed: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn connect(&self, database: &str) -> Session<'_> {
        Session::open(self, database)
    }

    /// A new database, made with these options, that does not have the extension yet.
    pub fn bare_database(&self, options: &str) -> Session<'_> {
        self.create_database(&format!("TEMPLATE template0 {options}"))
    }

    pub fn copy_of_database(&self, template: &str) -> Session<'_> {
        self.create_database(&format!("TEMPLATE {template}"))
    }

    fn create_database(&self, options: &str) -> Session<'_> {
        let name = format!("db{}", next_number());
        self.connect("postgres").run(&format!("CREATE DATABASE {name} {options}"));
        self.connect(&name)
    }

    /// A new database with the extension.
    pub fn database(&self) -> Session<'_> {
        let mut session = self.bare_database("");
        session.run("CREATE EXTENSION ams");
        session
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // It may be stopped already, and the script removes whatever is left.
        let _ = self.owner_command("pg_ctl").args(["stop", "--mode=immediate"]).output();
        let _ = fs::remove_dir_all(&self.home);
    }
}
