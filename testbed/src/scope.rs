//! A temporary directory and a group of processes that cannot outlive their owner.
//!
//! Destructors do not run on Ctrl-C or SIGKILL, but the kernel always closes pipes. So two shells wait on a
//! chain of pipes: the first kills the process group when ours closes, which closes the second one's, and
//! that one removes the directory.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};

use anyhow::{Context, Result};

const KILL_GROUP: &str = "trap '' HUP; read -r _; kill -s KILL 0";
// The second try is for a write that was still under way when its process was killed.
const REMOVE_DIRECTORY: &str = r#"read -r _
    for command in "$1"/at-end-*; do [ ! -f "$command" ] || xargs -0 env <"$command"; done
    rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }"#;

pub struct Scope {
    dir: PathBuf,
    killer: Child,
    sweeper: Child,
}

impl Scope {
    pub fn new() -> Result<Self> {
        let private = fs::Permissions::from_mode(0o700);
        let dir = tempfile::Builder::new().prefix("gpu-testbed-").permissions(private).tempdir()?;
        let (reader, writer) = std::io::pipe()?;
        let sweeper = watchdog(REMOVE_DIRECTORY).arg(dir.path()).stdin(reader).spawn().context("run sh")?;
        let killer = watchdog(KILL_GROUP).stdin(Stdio::piped()).stdout(writer).spawn().context("run sh")?;
        Ok(Self { dir: dir.keep(), killer, sweeper })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.dir.join(name);
        fs::write(&path, contents).with_context(|| format!("write {}", path.display()))?;
        Ok(path)
    }

    /// Has a command run once the scope's processes have been killed, however its owner ends.
    pub fn at_end(&self, command: &[&OsStr]) -> Result<()> {
        let mut file =
            tempfile::Builder::new().prefix("at-end-").disable_cleanup(true).tempfile_in(&self.dir)?;
        Ok(file.write_all(command.join(OsStr::new("\0")).as_encoded_bytes())?)
    }

    /// A command whose process, and that one's children, end with this scope.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.process_group(self.killer.id() as i32).stdin(Stdio::null());
        command
    }

    /// Like [`Scope::command`], for a program that talks to loopback only.
    pub fn local_command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.command(program);
        for proxy in ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"] {
            command.env_remove(proxy);
        }
        command
    }

    /// Starts `command` with its output appended to `<name>.log`.
    pub fn spawn(&self, name: &str, command: &mut Command) -> Result<Process> {
        let log = self.dir.join(format!("{name}.log"));
        let file = File::options().create(true).append(true).open(&log)?;
        command.stdout(file.try_clone()?).stderr(file);
        let child = command.spawn().with_context(|| format!("run {}", command.get_program().display()))?;
        Ok(Process { name: name.to_owned(), child, log })
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        // Waiting closes the child's standard input first, which sets off the chain.
        let _ = self.killer.wait();
        let _ = self.sweeper.wait();
    }
}

/// A shell in a group of its own, out of the reach of Ctrl-C.
fn watchdog(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script, "testbed-watchdog"]).process_group(0);
    command.stdout(Stdio::null()).stderr(Stdio::null());
    command
}

/// A child process, killed when dropped.
pub struct Process {
    name: String,
    child: Child,
    log: PathBuf,
}

impl Process {
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn exit_status(&mut self) -> Result<Option<ExitStatus>> {
        Ok(self.child.try_wait()?)
    }

    /// Fails, with the end of the log, if the process has exited.
    pub fn ensure_running(&mut self) -> Result<()> {
        match self.exit_status()? {
            None => Ok(()),
            Some(status) => anyhow::bail!("{} ended with {status}:\n{}", self.name, self.log_tail(20)),
        }
    }

    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    /// The largest resident size so far, in bytes.
    pub fn peak_rss(&self) -> Result<u64> {
        self.memory("VmHWM:")
    }

    pub fn rss(&self) -> Result<u64> {
        self.memory("VmRSS:")
    }

    fn memory(&self, field: &str) -> Result<u64> {
        let status = self.proc_file("status")?;
        let size = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next());
        Ok(size.with_context(|| format!("{} has exited", self.name))?.parse::<u64>()? * 1024)
    }

    pub fn proc_file(&self, name: &str) -> Result<String> {
        fs::read_to_string(format!("/proc/{}/{name}", self.id()))
            .with_context(|| format!("{} has exited", self.name))
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    pub fn log_tail(&self, count: usize) -> String {
        let log = self.log();
        let lines: Vec<_> = log.lines().collect();
        lines[lines.len().saturating_sub(count)..].join("\n")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Read};

    use super::*;

    #[test]
    fn grandchildren_and_files_end_with_the_scope() {
        let scope = Scope::new().unwrap();
        let file = scope.write("file", "").unwrap();
        let script = "sleep 600 & echo started; wait; echo survived";
        let mut child = scope.command("sh").args(["-c", script]).stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap());
        output.read_line(&mut String::new()).unwrap();

        drop(scope);
        // The pipe ends only once `sleep`, which holds it too, is gone.
        assert_eq!(output.bytes().count(), 0);
        assert!(!child.wait().unwrap().success());
        assert!(!file.parent().unwrap().exists());
    }
}
