//! Built-in functions whose value is not that of one row's columns.

use crate::sql::{
    lexer::{Token, is_listed},
    token_tree::{Nodes, comma_separated},
};

const AGGREGATES: &str = "count sum avg min max total group_concat string_agg listagg wm_concat array_agg any_value \
    every bool_and bool_or bit_and bit_or bit_xor std stddev stddev_pop stddev_samp variance var_pop var_samp corr \
    covar_pop covar_samp regr_slope regr_intercept regr_count regr_r2 regr_avgx regr_avgy regr_sxx regr_sxy regr_syy \
    median mode percentile_cont percentile_disc json_arrayagg json_objectagg json_agg jsonb_agg json_object_agg \
    jsonb_object_agg json_agg_strict jsonb_agg_strict json_group_array json_group_object jsonb_group_array \
    jsonb_group_object xmlagg range_agg range_intersect_agg approx_count_distinct";
const SET_RETURNING: &str = "unnest generate_series generate_subscripts regexp_matches regexp_split_to_table \
    string_to_table json_array_elements json_array_elements_text jsonb_array_elements jsonb_array_elements_text \
    json_each json_each_text jsonb_each jsonb_each_text json_object_keys jsonb_object_keys jsonb_path_query \
    json_populate_recordset jsonb_populate_recordset";
const VOLATILE: &str = "rand random random_normal random_bytes randomblob uuid uuid_short sys_guid gen_random_uuid \
    gen_random_bytes gen_salt uuidv4 uuidv7 uuid_v4 uuid_v7 uuid_generate_v1 uuid_generate_v1mc uuid_generate_v4 \
    nextval setval clock_timestamp timeofday sysdate array_shuffle array_sample";
const CLOCKS: &str = "now current_timestamp current_time localtime localtimestamp curtime utc_time utc_timestamp \
    unix_timestamp statement_timestamp transaction_timestamp unixepoch current_date curdate utc_date systimestamp";
const SESSIONS: &str = "current_setting current_user session_user system_user current_role current_schema \
    connection_id pg_backend_pid last_insert_id lastval currval txid_current pg_current_xact_id";

/// What a call does to the number of rows, if it has no window.
pub fn changes_row_count(name: &Token, arguments: Nodes) -> Option<&'static str> {
    // ANY_VALUE alone groups nothing on MySQL, and MIN(a, b) is the lesser one on SQLite.
    let is_scalar = name.is("any_value") || name.is_any("min max") && comma_separated(arguments).count() > 1;
    if name.is_any(AGGREGATES) && !is_scalar {
        Some("makes one row of many")
    } else {
        name.is_any(SET_RETURNING).then_some("makes many rows of one")
    }
}

/// Whether this word can be the time of its statement.
pub fn is_clock(word: &str) -> bool {
    is_listed(word, CLOCKS)
}

/// Whether this call takes the present for a time that is left out.
pub fn assumes_present(name: &Token, arguments: Nodes) -> bool {
    name.is_any("date time datetime julianday") && arguments.is_empty()
        || name.is_any("age strftime") && comma_separated(arguments).count() == 1
}

/// Whether this word can be a fact about the connection.
pub fn is_of_session(word: &str) -> bool {
    is_listed(word, SESSIONS)
}

pub fn is_volatile(name: &Token) -> bool {
    name.is_any(VOLATILE)
}
