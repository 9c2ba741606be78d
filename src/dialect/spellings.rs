//! Every spelling that a dialect gives, with the names of its arguments.
//! A conversion that an engine does not need is spelled `<value>`; a feature that it lacks is `null`.

use std::collections::HashMap;

use serde::Deserialize;

use super::Spelling;

type Written = HashMap<String, Option<String>>;

/// It keeps the first fault for the end. A return at each spelling would have to drop all those before it, and that
/// much code takes minutes to optimize.
struct Taking {
    written: Written,
    fault: Option<String>,
}

impl Taking {
    #[inline(never)]
    fn optional<const N: usize>(&mut self, name: &str, arguments: [&str; N]) -> Option<Spelling<N>> {
        let parsed = Spelling::parse(&self.written.remove(name)??, arguments);
        parsed.map_err(|cause| self.fault.get_or_insert(format!("`{name}`: {cause}"))).ok()
    }

    #[inline(never)]
    fn required<const N: usize>(&mut self, name: &str, arguments: [&str; N]) -> Spelling<N> {
        self.optional(name, arguments).unwrap_or_else(|| {
            self.fault.get_or_insert(format!("`{name}` is missing"));
            Spelling::parse("NULL", arguments).expect("a word is a spelling")
        })
    }

    fn finish(self) -> Result<(), String> {
        let unknown = self.written.keys().next().map(|unknown| format!("`{unknown}` is no spelling"));
        self.fault.or(unknown).map_or(Ok(()), Err)
    }
}

macro_rules! spellings {
    (
        required { $($(#[$doc:meta])* $name:ident($($argument:ident),*);)* }
        optional { $($(#[$optional_doc:meta])* $optional:ident($($optional_argument:ident),*);)* }
    ) => {
        #[derive(Clone, Debug, Deserialize)]
        #[serde(try_from = "Written")]
        pub struct Spellings {
            $($(#[$doc])* pub $name: Spelling<{ <[&str]>::len(&[$(stringify!($argument)),*]) }>,)*
            $($(#[$optional_doc])*
            pub $optional: Option<Spelling<{ <[&str]>::len(&[$(stringify!($optional_argument)),*]) }>>,)*
        }

        impl TryFrom<Written> for Spellings {
            type Error = String;

            fn try_from(written: Written) -> Result<Self, String> {
                let mut taking = Taking { written, fault: None };
                let spellings = Self {
                    $($name: taking.required(stringify!($name), [$(stringify!($argument)),*]),)*
                    $($optional: taking.optional(stringify!($optional), [$(stringify!($optional_argument)),*]),)*
                };
                taking.finish().map(|()| spellings)
            }
        }
    };
}

spellings! {
    required {
        // Parts of a query.
        alias(relation, name);
        limit(rows);
        hint(hints);
        ascending(value);
        descending(value);
        row_number();
        true_value();
        false_value();
        always();
        never();
        not_true(condition);

        // Comparisons.
        distinct(a, b);
        /// Equality under which NULL matches NULL, and that a join can hash.
        same_key(a, b);
        /// An exact comparison of values whose type is not known.
        untyped_distinct(a, b);
        lob_distinct(a, b);
        /// Text that compares byte by byte.
        as_bytes(value);
        /// The same for a type without a usable `=`.
        opaque_as_bytes(value);
        collate(value, collation);
        /// The value, in a form that no index serves.
        hide_index(value);
        hide_number_index(value);
        /// Something that is NULL whenever the text is, and that is safe to test for it.
        presence_of_text(value);
        /// A short stand-in for long text, which an index can hold.
        bucket(value);
        text_affinity(value);
        number_affinity(value);
        no_affinity(value);

        // Text for people.
        show(value);
        show_bytes(value);
        show_opaque(value);
        show_collection(value);
        row_text(members);
        row_member(name, value);
        row_separator();
        /// What tells a value from any other of its type, also from NULL.
        exact_text(value);
        rights_for_work_tables();
        rights_for_temporary_tables();

        // Conversions.
        typed(value, declared);
        to_text(value);
        to_char(value, length);
        to_lob(value);
        to_bytes(value);
        to_json(value);
        to_decimal(value, scale);
        to_integer(value);
        to_unsigned(value);
        /// One of the types that only `is_uuid` and its like can test.
        to_named(value, declared);
        round_to_whole(value);
        integer_of_float(value);
        /// Of text that matches the formats of a time.
        day_of_text(value);
        tidy_time(value);
        to_double(value);
        to_float(value);
        to_date(value);
        to_time(value, precision);
        to_datetime(value, precision);
        to_zoned_datetime(value, precision);
        bool_to_number(value);
        round(value, scale);
        round_float(value, scale);
        cut(value, length);
        pad(value, length);
        pad_bytes(value, length);
        two_digits(value);
        char_length(value);
        byte_length(value);
        /// `position` counts from 1, and `offset` from 0.
        nth_part(value, separator, position, offset);
        matches(value, pattern);
        is_json(value);
        set_has(set, member);
        set_of(members);

        // Time.
        now();
        clock();
        /// `length` is that of the time's text, and `step` is in microseconds.
        now_to_precision(now, length, step);
        add_days(value, days);
        subtract_seconds(value, seconds);
        is_past(value, now);

        // Watermarks, which are stored as text.
        earliest_time();
        lowest_number();
        time_from_mark(mark);
        time_to_mark(value);
        zoned_from_mark(mark);
        zoned_to_mark(value);
        /// A time that no instant after the mark, less the lookback, compares below.
        zoned_start(mark, seconds);

        // Statements.
        variable(name, declared);
        /// `value` and `query` are two forms of the same thing.
        assign(name, value, query);
        add_column(table, definition);
        create_index(name, table, columns);
        create_own_index(name, table, bare_table, columns);
        /// What an index can hold of a long column.
        index_prefix(column);
        work_table();
        drop_table(table);
        drop_temporary_table(table);
        setting(name, value);
        current_schema();
        begin();
        commit();
        rollback();
        explain(statement);
    }
    optional {
        /// The FROM of a query without a table.
        no_table();
        /// The same, if only a query with a WHERE needs one.
        no_table_with_where();
        /// Makes the server store a derived table instead of merging it into its query.
        materialize();
        /// Numbers rows without a window function.
        row_counter();
        default_value();
        override_identity();
        parallel_hint(workers);
        lookup_hint(alias);
        /// Has a NOT EXISTS use its table's index, instead of copying all keys first.
        probe_hint();
        /// An id for a row of a capture log. It takes no lock, and is not the session's last inserted id afterwards.
        /// Without it, the server numbers the rows.
        new_entry_id();
        /// The view in which a table has another id once it is truncated.
        innodb_tables();

        same_key_across_types(a, b);
        /// Makes a comparison of utf8mb4 text exact, from one side.
        utf8_as_bytes(value);
        default_collation();
        bytes_literal(hex);
        to_charset(value, charset);
        charset_loss(value, charset);
        /// Short, and the same for values that are equal. For an engine that sorts by the start of a long value.
        sort_digest(value);
        fire_deferred();
        /// Keeps what the session does from replicas.
        pause_log();
        resume_log();
        /// For an engine on which a host's transaction may have begun without them.
        keys_are_off();
        /// Holds after a step that may have failed, though it seemed to touch no row.
        is_in_doubt();
        epoch_milliseconds();
        lock_waiting();
        take_snapshot();
        /// Begins a transaction that reads through a snapshot.
        use_snapshot(snapshot);
        /// Follows a table that is read through one.
        as_of(snapshot);
        /// Begins a transaction that only holds the lock.
        begin_holding();
        /// Gives a variable its value again in a later transaction.
        restore_variable(name, value);
        /// A number of any scale.
        to_numeric(value);
        parse_datetime(value);
        number_of_bytes(value);
        text_of_single(value);
        scale_of(value);
        shape_of(value);
        /// Text as the catalog would show it.
        garbled(value, charset);
        is_utf8(value);
        is_enum_error(value);
        is_uuid(value);
        is_inet4(value);
        is_inet6(value);
        /// Its storage class is that of a number.
        holds_number(value);

        zoned_overflow(value);
        is_within_calendar(value);
        is_skipped_time(value);
        // For an engine on which a computed time has no zone.
        epoch_seconds(value);
        exact_epoch_seconds(value);
        epoch_seconds_of_utc(value);
        utc_of_epoch_seconds(seconds);
        utc_of_text(value);
        local_of_utc(value);
        knows_zone_at(value);
        near_clock_change(value);

        /// Tests of text that stand in for the patterns.
        is_number(value);
        globs(value, pattern);
        is_date(value);
        is_time(value);
        is_not_integer(value);
        is_valid_input(value, declared);
        /// Neither NaN nor infinite.
        is_finite(value);
        spare_uuid();

        advance_sequence(rows, column, sequence);
        owned_sequence(table, column);
        analyze(table, columns);
        table_options();
        /// Where variables live, on an engine without its own.
        variable_table();
        /// Selects a schema, on an engine whose joined DELETE fails without one.
        use_schema(schema);
        /// Stops checking foreign keys, and starts again.
        rest_key_checks();
        resume_key_checks();
        /// Puts the checks of foreign keys off until the commit.
        defer_key_checks();

        /// Takes the lock on a table for the session, if it is free.
        lock(schema, table);
        unlock(schema, table);
        transaction_lock(schema, table);
        /// Ends a query that locks those of its rows that are free.
        lock_rows();
        wait_for_writers(milliseconds);

        /// Tells this server and database from any other.
        server_identity();
        /// SHA-256 of a list of `exact_text` values, in hexadecimal.
        row_digest(values);
        number_of_hex(digits);

        /// Starts a transaction that only reads, and sees one state of all tables.
        begin_reading();
        /// An instant as text in UTC. `seconds` count it from 1970.
        utc_text(value, seconds);
        /// A time that no instant from `seconds` on compares as earlier than.
        not_after(seconds);
        /// 128 bits, as bytes, of a hash of a list of values.
        short_digest(values);
        /// Where NULL has to be spelled out in that list.
        digested_value(value);

        connection_id();
        cancel(id);
        threads_running();
        replica_status();
        legacy_replica_status();
        account();
        grant_create(schema, account);
        grant_temporary(schema, database, account);
        grant_sequences(schema, account);
        current_database();
        may_create(schema, schema_text);
        may_drop(schema, schema_text);
        may_create_temporary(schema, schema_text);

        // Printed forms.
        /// Holds while the steps before have all succeeded.
        gate(steps);
        next_step(increment);
        /// Raises the error that `@rowsync_refusal` holds, if any.
        raise_refusal();
        succeeded();
        before_step();
        read_only_setting();
        parameter_type();
        parameter(name);
        /// Raises an error unless `refusal` is NULL.
        inline_guard(refusal, purpose);
        single_hint();
        single_prefix();
    }
}
