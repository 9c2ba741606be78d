//! Chooses between direct writes and a work table, and says why. A new strategy starts here.

use super::{
    Context, Form, Op,
    changes::Changes,
    links::{Cascade, clearable_columns, fragile_keys},
    writes,
};
use crate::{
    bind::{BoundSync, Field},
    dialect::Can,
    error::{Error, Result, bail},
    schema::{Catalog, ForeignKey, Kind, Origin, Trigger},
    spec::{Mode, OnReferenced, Strategy},
};

/// How many queries the server may have to expand for one table of a cascade that has no work tables.
const MOST_NESTED_QUERIES: u64 = 5000;
/// The same where each of them is also spelled out.
const MOST_SPELLED_QUERIES: u64 = 200;

pub struct Choice {
    pub is_staged: bool,
    pub reason: &'static str,
}

fn first<const N: usize, T>(rules: [(bool, T); N]) -> Option<T> {
    rules.into_iter().find(|(applies, _)| *applies).map(|(_, outcome)| outcome)
}

/// What direct writes cannot do, because each of them finds its rows anew.
fn need_for_work_table(changes: Changes, cascade: &Cascade) -> Option<&'static str> {
    let (sync, place) = (changes.sync, &changes.sync.place);
    let has_other_unique_index = sync.table().unique_indexes().count() > 1;
    let skips_rows = sync.mode == Mode::Append || sync.spec.apply.is_some();
    let (form, reads_target) = (changes.cx.settings.form, sync.reads_target_indirectly());
    first([
        (sync.is_sharded(), "the target is sharded"),
        (sync.spec.commit_every.is_some() && changes.load_split().is_none(), "`commit_every` writes in batches"),
        (sync.is_backed_up(), "`backup` keeps the changed rows"),
        (sync.narrowing_capture().is_some() && !changes.cx.only_reads(), "`capture` claims the noted keys"),
        (sync.reads_own_target(), "the source reads the target"),
        (reads_target == Some(true) && form != Form::Single, "a view or a function in the source reads the target"),
        (
            reads_target.is_none() && form == Form::Plain,
            "a view or a function whose text is hidden may read the target",
        ),
        (
            fragile_keys(changes.cx, sync).next().is_some(),
            "the target references itself or is in a cycle of foreign keys",
        ),
        (cascade.is_cyclic(), "deletes follow foreign keys around a cycle"),
        (
            sync.reject.is_some() && place.late_keys.iter().any(|key| key.child == key.parent),
            "a rejected row takes its descendants along",
        ),
        (sync.reject.is_some() && sync.track.has_business_time, "a version that is too old is rejected"),
        (place.last_wave > place.wave, "its deletes wait for a later sync"),
        (
            sync.mode == Mode::Overwrite && has_other_unique_index && place.deletes_late,
            "rows that conflict are deleted after their children",
        ),
        (sync.mode == Mode::History && sync.spec.apply.is_some(), "`apply` tells new rows from changed ones"),
        (
            skips_rows && sync.fields_set_by_triggers().next().is_some(),
            "a trigger sets a copied column of the rows that are written",
        ),
    ])
}

fn obstacle_to_work_table(cx: &Context, asked: Strategy) -> Option<String> {
    first([
        (!cx.can(Can::Variables), format!("rowsync makes none on {}", cx.dialect.title)),
        (cx.catalog.origin == Origin::Spec, "its columns need the types that --schema gives".into()),
        (cx.settings.form.is_stateless(), "this format cannot have one: use --format procedure, or a script".into()),
        (!cx.settings.may_create, "this account may not create one".into()),
        (asked == Strategy::Direct, "`direct` makes none: use the strategy auto or staged".into()),
    ])
}

fn asked_for(changes: Changes) -> Strategy {
    changes.cx.settings.strategy.or(changes.sync.spec.strategy).unwrap_or_default()
}

/// Whether nothing speaks against a work table that the sync could do without.
pub fn has_work_tables_free(changes: Changes) -> bool {
    let cx = changes.cx;
    // Making a table that is not temporary could commit a host's transaction.
    let is_temporary = cx.can(Can::TemporaryTablesAnywhere) && cx.can(Can::ReopensTemporaryTables);
    obstacle_to_work_table(cx, asked_for(changes)).is_none() && (cx.settings.owns_transaction || is_temporary)
}

/// The better strategy, where both would do.
fn preference(changes: Changes, cascade: &Cascade) -> (bool, &'static str) {
    let (cx, sync) = (changes.cx, changes.sync);
    let target_rows: Option<u64> = sync.target.tables.iter().map(|table| table.rows).sum();
    let source_rows: u64 = sync.reads.iter().filter_map(|name| cx.catalog.tables.get(name)?.rows).sum();
    let has_mark = sync.watermark.is_some();
    let removes_children = cx.is_printed()
        && !cx.can(Can::StableReads)
        && changes.removes_rows()
        && matches!(sync.spec.on_referenced, OnReferenced::Cascade | OnReferenced::SetNull)
        && cx.catalog.foreign_keys.to(&sync.table().name).next().is_some();
    let joins_source = changes.applies(Op::Delete) || changes.applies(Op::Update) && !writes::is_one_upsert(changes);
    let reads_source_itself = !cx.is_printed() && !cx.settings.copies_sources;
    let locks_source = cx.dialect.locked_rows.by_direct_writes.is_some() && joins_source && reads_source_itself;
    let shares_snapshot = cx.is_parallel() && cx.spell.use_snapshot.is_some() && !cx.only_reads();
    let has_large_neighbour = shares_snapshot && !changes.is_large() && !sync.key.is_empty();
    let rules = [
        (sync.narrowing_capture().is_some(), (true, "`capture` claims the noted keys")),
        (
            !cx.settings.owns_transaction && !cx.can(Can::TemporaryTablesAnywhere),
            (false, "making a work table would commit the host's transaction"),
        ),
        (cx.settings.takes_digests && !sync.key.is_empty(), (true, "only the rows of a saved plan are to be written")),
        (changes.load_split().is_some(), (false, "the target is empty, so key ranges are its batches")),
        (sync.reads_view, (true, "a view or a stored function is best read once")),
        (
            sync.table().has_triggers_or_rules() && !sync.key.is_empty(),
            (true, "the rows that triggers see are checked afterwards"),
        ),
        (
            sync.reject.is_some() && !changes.guarded_unique_keys().is_empty(),
            (true, "a clash on a unique index is rejected"),
        ),
        (removes_children, (true, "children go only with a parent that is listed to go")),
        (cascade.is_tangled(), (true, "deletes cascade along many foreign keys")),
        (has_mark && sync.mode == Mode::Changes, (true, "direct deletes would count the whole target")),
        (
            has_mark && !sync.deletes_missing() && !cx.settings.full_refresh && !locks_source,
            (false, "the watermark leaves few rows to compare"),
        ),
        (has_large_neighbour, (true, "it is read with the snapshot of a larger table")),
        (target_rows.is_none() && !locks_source, (false, "the size of the tables is not known")),
        (sync.key.is_empty(), (false, "it takes one pass either way")),
        (target_rows == Some(0) && !cx.is_printed(), (false, "the target is empty")),
        (target_rows.unwrap_or(0).max(source_rows) >= Catalog::LARGE, (true, "the tables are large")),
        (locks_source, (true, "a direct write would lock rows of the source")),
    ];
    first(rules).unwrap_or((false, "the tables are small"))
}

/// Refuses what this server cannot do exactly.
fn require_support(cx: &Context, sync: &BoundSync, cascade: &Cascade) -> Result<()> {
    let dialect = cx.dialect;
    if cascade.is_cyclic() {
        dialect.require(Can::RecursiveQueries, "a delete that follows foreign keys around a cycle")?;
    }
    let needs_depth = |key: &ForeignKey| {
        key.child == key.parent && (sync.reject.is_some() || clearable_columns(sync, key).is_empty())
    };
    if fragile_keys(cx, sync).any(needs_depth) {
        dialect.require(Can::RecursiveQueries, "a self-reference that is NOT NULL, or that goes with `reject`,")?;
    }
    let is_narrowed = |field: &&Field| {
        matches!(field.column.kind, Kind::Float { single: true, .. }) && field.value_type.kind != field.column.kind
    };
    if let Some(field) = sync.fields.iter().find(is_narrowed) {
        dialect
            .require(Can::CastToFloat, &format!("comparing another type with the FLOAT column `{}`", field.name()))?;
    }
    let is_parsed =
        |field: &&Field| field.column.kind == Kind::Other && field.value_type.declared != field.column.declared;
    if let Some(field) =
        sync.fields.iter().find(is_parsed).filter(|_| sync.reject.is_some() && cx.spell.is_valid_input.is_some())
    {
        dialect.require(Can::InputValidation, &format!("rejecting what is no valid {}", field.column.declared))?;
    }
    if let Some((field, trigger)) = sync.fields_set_by_triggers().next().filter(|_| sync.key.is_empty()) {
        let (name, trigger) = (field.name(), &trigger.name);
        bail!("key", "the trigger {trigger} sets `{name}`, and without a key its rows cannot be put right"; "name a `key`, or list `{name}` under `exclude`");
    }
    let rewrites = |(_, trigger): &(&Field, &Trigger)| trigger.on_update && sync.mode == Mode::History;
    if let Some((field, trigger)) = sync.fields_set_by_triggers().find(rewrites) {
        let (name, trigger) = (field.name(), &trigger.name);
        bail!("mode", "the trigger {trigger} sets `{name}`, and so would rewrite each version that closes"; "list `{name}` under `exclude`, or drop the trigger");
    }
    Ok(())
}

pub fn choose(changes: Changes) -> Result<Choice> {
    let (cx, sync) = (changes.cx, changes.sync);
    let cascade = Cascade::of(cx, sync);
    require_support(cx, sync, &cascade)?;
    if sync.table().settles_conflicts && changes.has_opaque_unique_index() {
        let name = changes.target.label();
        bail!("target", "`{name}` has an ON CONFLICT clause and a unique index on values that are not copied, so a write could drop a row unseen"; "copy all columns of that index, or remove the clause");
    }
    let asked = asked_for(changes);
    let need = need_for_work_table(changes, &cascade).or((asked == Strategy::Staged).then_some("it was asked for"));
    let (is_staged, reason) = match (need, obstacle_to_work_table(cx, asked)) {
        (Some(why), _) if cx.settings.form == Form::Checks => (true, why),
        (Some(why), Some(obstacle)) => {
            return Err(Error::invalid(format!(
                "sync `{}` needs a work table, because {why}, but {obstacle}",
                sync.name
            )));
        }
        (Some(why), None) => (true, why),
        (None, Some(_)) if asked == Strategy::Direct => (false, "it was asked for"),
        (None, Some(_)) => (false, "no work table can be made"),
        (None, None) => preference(changes, &cascade),
    };
    let most = if cx.can(Can::CommonTables) { MOST_NESTED_QUERIES } else { MOST_SPELLED_QUERIES };
    if (!is_staged || cx.only_reads()) && cascade.nested_size() > most {
        let error = Error::invalid(format!(
            "the deletes of `{}` cascade along more than {most} chains of foreign keys",
            sync.name
        ));
        return Err(
            error.help("following them takes work tables, which `run` and `sql` have with the strategy auto or staged")
        );
    }
    Ok(Choice { is_staged, reason })
}
