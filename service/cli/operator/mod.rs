//! The commands that work on the database itself.

#[cfg(unix)]
mod backup;
mod database;
mod key;
mod limits;
mod process;
mod reset_account;
#[cfg(unix)]
mod restore;
mod serve;
mod verify;
mod worker;

#[derive(clap::Subcommand)]
pub enum Command {
    Serve(Box<serve::Arguments>),
    Worker(Box<worker::Arguments>),
    #[cfg(unix)]
    Backup(backup::Arguments),
    #[cfg(unix)]
    Restore(restore::Arguments),
    Verify(verify::Arguments),
    ResetAccount(reset_account::Arguments),
}

pub fn run(command: Command) -> anyhow::Result<u8> {
    crate::client::choose_tls_provider();
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(async {
        match command {
            Command::Serve(arguments) => serve::run(&arguments).await,
            Command::Worker(arguments) => worker::run(&arguments).await,
            #[cfg(unix)]
            Command::Backup(arguments) => backup::run(&arguments).await,
            #[cfg(unix)]
            Command::Restore(arguments) => restore::run(&arguments).await,
            Command::Verify(arguments) => verify::run(&arguments).await,
            Command::ResetAccount(arguments) => reset_account::run(&arguments).await,
        }
    });
    // A diff that has outlasted the time for draining is not waited for.
    runtime.shutdown_background();
    outcome
}

/// Secrets come only from variables, since other users can see a command's arguments.
fn setting(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}
