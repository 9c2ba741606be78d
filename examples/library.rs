//! Plans a spec, and runs it unless it would delete rows:
//! `cargo run --example library -- rowsync-demo/fruit.yaml`

use rowsync::{Options, PlanOptions, Spec};

fn main() -> rowsync::Result<()> {
    let spec = Spec::load(std::env::args().nth(1).unwrap_or_else(|| "rowsync-demo/fruit.yaml".into()))?;
    let options = Options::default();
    let plan = rowsync::plan(&spec, &options, &PlanOptions::default())?;
    if let Some(sync) = plan.syncs.iter().find(|sync| sync.deleted > 0) {
        println!("not run: {} would lose {} rows", sync.name, sync.deleted);
        return Ok(());
    }
    for sync in rowsync::run(&spec, &options)?.syncs {
        println!("{}: {} inserted, {} updated", sync.name, sync.inserted, sync.updated);
    }
    Ok(())
}
