//! What an engine can do. Code asks for one of these, never for an engine's name.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Can {
    /// `ALTER TABLE t ADD COLUMN IF NOT EXISTS c int`
    AddColumnIfMissing,
    /// `TRUE` is not the number 1.
    Booleans,
    /// `c COLLATE utf8mb4_0900_bin` compares bytes without copying them.
    ByteCollation,
    /// The catalog's times of tables are old unless `information_schema_stats_expiry` is 0.
    CachesTableStatistics,
    /// The rows that a foreign key's action changes fire no trigger.
    CascadesUnseen,
    /// `Orders` and `orders` can be two tables.
    CaseSensitiveTableNames,
    /// A value becomes bytes without becoming text first.
    CastsAnythingToBytes,
    /// A cancelled procedure stops without running its handler.
    CancelSkipsHandlers,
    /// `CAST(x AS FLOAT)`
    CastToFloat,
    /// A foreign key is checked after each row, not after the statement.
    ChecksKeysRowByRow,
    /// `WITH a AS (…) SELECT …`
    CommonTables,
    /// Instants are compared, and copied by a joined UPDATE, as local times.
    ComparesLocalTimes,
    /// `UPDATE t JOIN s … SET c = DEFAULT` computes a default that is an expression.
    ComputesDefaultInJoin,
    /// `a || b` joins text.
    ConcatOperator,
    /// Of several window functions in one query, one can be given the order of another.
    ConfusesWindows,
    /// A virtual column can read the clock.
    ClocksInVirtualColumns,
    /// A trigger cannot write a table under LOCK TABLES once another statement has opened it.
    LockedTriggersFail,
    /// `NEW.c` fails in a trigger if the name needs quotes.
    UnquotesColumnsInTriggers,
    /// The rows that a REPLACE displaces fire no trigger.
    DisplacesUnseen,
    /// `'' IS NULL`
    EmptyTextIsNull,
    /// A column can hold values that are not of its declared type.
    FlexibleTypes,
    /// `FROM a STRAIGHT_JOIN b`
    ForcedJoinOrder,
    /// `FROM a FULL JOIN b`
    FullJoin,
    /// SQL has SHA-256.
    Hashes,
    /// A join without an index takes linear time.
    HashJoins,
    /// A foreign key gets an index by itself.
    IndexesForeignKeys,
    /// `CREATE TABLE t (c int, KEY (c))`
    InlineIndexes,
    /// `pg_input_is_valid('x', 'uuid')`
    InputValidation,
    /// `(SELECT 1 INTO @a FROM t)`, where others have `(SELECT 1 FROM t) INTO @a`.
    IntoInsideParentheses,
    /// A JSON column is text with `CHECK (json_valid(c))`.
    JsonIsText,
    /// After an error, `ROW_COUNT()` is all that tells, so a statement that returns rows cannot be judged.
    JudgesByRowCount,
    /// `'a' = 'A'` or `'a' = 'a '` can hold in any text column.
    LooseTextEquality,
    /// `MERGE … WHEN MATCHED AND … THEN`, several times.
    MergeConditions,
    /// The optimizer hashes a join only when it sees no index: `ON t.id + 0 = s.id + 0`.
    NeedsHashJoinHint,
    /// A table's time of its last write is when that transaction began.
    NotesStartOfLastWrite,
    /// Text can hold U+0000.
    NulInText,
    /// An id of 0 is replaced by a new one, unless the session's mode says otherwise.
    NumbersZero,
    /// Several connections compare faster than one.
    ParallelConnections,
    /// A procedure runs in its caller's transaction, at the caller's isolation level.
    ProcedureInheritsTransaction,
    /// `CREATE PROCEDURE`
    Procedures,
    /// `CREATE TEMPORARY TABLE schema.t`
    QualifiedTemporaryTables,
    /// The catalog shows a text default as `'abc'`, not as `abc`.
    QuotedCatalogDefaults,
    /// `WITH RECURSIVE`
    RecursiveQueries,
    /// `WITH RECURSIVE r AS (… UNION …)`, without ALL.
    RecursiveUnion,
    /// One statement can name a temporary table twice.
    ReopensTemporaryTables,
    /// `SHOW REPLICA STATUS`
    ReplicaStatus,
    /// `ON DELETE RESTRICT` is checked after each row, though other keys wait for the statement's end.
    RestrictsAtOnce,
    /// A time that loses digits is rounded, not cut.
    RoundsTimes,
    /// `SELECT rowid FROM t`
    RowIds,
    /// An index serves `(a, b) > (1, 2)`, and not the same spelled out with OR.
    RowRanges,
    /// No other connection writes during a transaction, whoever began it.
    SerialTransactions,
    /// An expression can raise an error.
    SingleStatementGuards,
    /// One statement can insert 0 into an auto-increment column.
    SingleStatementKeepsZero,
    /// An update keeps a JSON document that equals the new one, however it is written.
    SkipsEqualJson,
    /// A whole scan costs less than reading ranges through any index but the primary key.
    SlowIndexRanges,
    /// A number can be NaN or infinite, and one that is too small for a float is an error.
    SpecialNumbers,
    /// `now()` stands still during a transaction.
    StableNow,
    /// All statements of a transaction see the same rows.
    StableReads,
    /// One UPDATE can swap two unique values, though it cascades row by row.
    SwapsUniqueValues,
    /// `CREATE TEMPORARY TABLE`
    TemporaryTables,
    /// The same inside a transaction or a function, whatever the replication settings.
    TemporaryTablesAnywhere,
    /// A TIMESTAMP takes `'2024-01-01 10:00:00+00:00'`.
    TimesWithOffsets,
    /// DDL and settings can be part of a transaction, so a run leaves nothing in a session that a pooler passes on.
    TransactionalSession,
    /// TRUNCATE can be rolled back.
    TransactionalTruncate,
    /// A CHAR loses its padding only when it is cast to text.
    TrimsCharOnCast,
    /// A value can be kept from one statement to the next.
    Variables,
    /// `ROW_NUMBER() OVER (…)`
    WindowFunctions,
    /// `WITH a AS (INSERT …) INSERT …`, with foreign keys checked after both.
    WritesInCommonTables,
    /// `'0000-00-00'`
    ZeroDates,
}
