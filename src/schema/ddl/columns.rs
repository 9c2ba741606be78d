//! The definition of a column: its type, and the options after it.

use super::{Cursor, Draft, Read, Reader, constraints::State};
use crate::{
    dialect::{Can, Dialect},
    schema::{Column, ColumnDefault, Index, Kind, Narrowed},
    sql::{
        lexer::is_listed,
        token_tree::{Nodes, spelled},
    },
};

/// Words that end a type or a default.
pub const OPTIONS: &str = "not null default primary unique key references check constraint collate charset generated \
    as auto_increment autoincrement comment on invisible visible srid enable disable storage compression compressed \
    column_format first after options encrypt using";
/// The words that follow the first of a type, except on SQLite, where any may.
const TYPE_WORDS: &str = "( [ . unsigned signed zerofill precision varying with without local time zone array char \
    character varchar varbinary binary raw year month day hour minute second to";
const IDLE_OPTIONS: &str = "visible|virtual|stored|persistent|autoincrement|asc|compressed|options (|encrypt|no inherit|\
    with system versioning|without system versioning|skip_index (|first";
const IDLE_OPTIONS_WITH_VALUE: &str = "comment|srid|storage|compression|column_format|on conflict|after|\
    engine_attribute|secondary_engine_attribute|ref_system_id";

impl Reader<'_, '_> {
    pub(super) fn column(&self, draft: &mut Draft, mut at: Cursor) -> Read<Column> {
        let name = at.name()?;
        let mut column = self.typed_column(name, &mut at)?;
        self.expand_serial(draft, &mut column);
        if column.kind.has_collation() {
            let collation = named_collation(at).filter(|_| at.has("character set|charset"));
            column.collation = collation.or(column.collation).or(draft.collation.clone());
            // VARCHAR(9) BINARY
            if column.declared.to_lowercase().ends_with(" binary") && self.dialect.can(Can::InlineIndexes) {
                column.declared.truncate(column.declared.len() - " binary".len());
                column.collation = column.charset().map(|charset| format!("{charset}_bin"));
            }
        }
        self.column_options(draft, column, at)
    }

    /// Takes a type.
    pub(super) fn typed_column(&self, name: String, at: &mut Cursor) -> Read<Column> {
        let start = *at;
        if self.dialect.can(Can::FlexibleTypes) {
            at.until(OPTIONS);
        } else if at.is_at(OPTIONS) || at.path().is_empty() {
            // Oracle lets a computed column go without.
            return if start.sees("as|generated") { Ok(Column::named(name)) } else { Err(start.unread()) };
        }
        while at.is_at(TYPE_WORDS) && !at.sees("character set|with system|without system") {
            at.advance(1);
        }
        let nodes = &start.nodes[..start.nodes.len() - at.nodes.len()];
        let column = self.objects.column_of_type(nodes, self.dialect);
        Ok(Column { name, ..column.unwrap_or_else(|| Column::declare("", &type_text(nodes), self.dialect)) })
    }

    /// `serial` is no type, but short for an integer that is numbered.
    fn expand_serial(&self, draft: &mut Draft, column: &mut Column) {
        let is_auto_increment = self.dialect.can(Can::InlineIndexes);
        let integer = match column.declared.to_lowercase().as_str() {
            _ if self.dialect.can(Can::FlexibleTypes) => return,
            "serial" if is_auto_increment => "bigint unsigned",
            "smallserial" | "serial2" => "smallint",
            "serial" | "serial4" => "integer",
            "bigserial" | "serial8" => "bigint",
            _ => return,
        };
        *column = Column { not_null: true, numbered: true, ..Column::declare(&column.name, integer, self.dialect) };
        if is_auto_increment {
            self.add_index(draft, Index { columns: vec![column.name.clone()], unique: true, ..Index::default() });
        } else {
            let sequence = draft.table.name.sibling(format!("{}_{}_seq", draft.table.name.name, column.name));
            let parts = [&sequence.schema, &sequence.name].into_iter().filter(|part| !part.is_empty());
            let regclass = parts.map(|part| crate::sql::quoted_name(part, self.dialect)).collect::<Vec<_>>().join(".");
            column.default = Some(ColumnDefault::Computed(format!(
                "nextval({})",
                crate::sql::text_literal(&regclass, self.dialect)
            )));
            column.sequence = Some(regclass);
        }
    }

    pub(super) fn column_options(&self, draft: &mut Draft, mut column: Column, mut at: Cursor) -> Read<Column> {
        let mut default = None;
        let mut constraint = String::new();
        while !at.is_done() {
            let name = std::mem::take(&mut constraint);
            if at.take("constraint") {
                constraint = at.name()?;
                draft.other_constraints.push(constraint.clone());
            } else if at.take("default") {
                column.refuses_null |= at.take("on null");
                default = Some(default_value(&mut at)?);
            } else if !self.column_constraint(draft, &mut column, name, &mut at)? {
                self.column_attribute(draft, &mut column, &mut at)?;
            }
        }
        // Its meaning depends on the collation, which may come after it.
        if let Some(default) = default {
            column.set_default(default, self.dialect);
        }
        Ok(column)
    }

    /// False if no constraint comes next.
    fn column_constraint(&self, draft: &mut Draft, column: &mut Column, name: String, at: &mut Cursor) -> Read<bool> {
        if at.take("not null") {
            State::read(at).apply_not_null(column);
        } else if at.take("null") {
            State::read(at);
            (column.not_null, column.refuses_null) = (false, false);
        } else if at.is_at("primary unique key") {
            let primary = !at.is_at("unique");
            at.expect("primary key|unique key|unique|key")?;
            draft.has_own_key |= at.take("desc") && primary;
            let nulls_equal = !at.take("nulls distinct") && at.take("nulls not distinct");
            let index =
                Index { name, columns: vec![column.name.clone()], unique: true, primary, nulls_equal, partial: false };
            self.add_constraint_index(draft, index, State::read(at));
        } else if at.take("references") {
            self.reference(draft, name, vec![column.name.clone()], at)?;
        } else if at.take("check") {
            let is_json = at.list()?.first().is_some_and(|test| test.sees("json_valid (") && test.nodes.len() == 2);
            if is_json && self.dialect.can(Can::JsonIsText) {
                column.narrowed = Some(Narrowed::Json);
            }
            State::read(at);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn column_attribute(&self, draft: &mut Draft, column: &mut Column, at: &mut Cursor) -> Read {
        if at.take("collate") {
            self.collate(column, at)?;
        } else if at.take("character set|charset") {
            if at.name()?.eq_ignore_ascii_case("binary") && column.kind.is_text() {
                return Err(super::Unread(at.last));
            }
        } else if at.is_at("generated as") {
            generation(draft, column, at)?;
        } else if at.take("auto_increment") {
            (column.numbered, column.not_null) = (true, true);
        } else if at.take("on update") {
            column.stamped = true;
            default_value(at)?;
        } else if at.take("invisible") {
            draft.invisible.push(column.name.clone());
        } else if at.take(IDLE_OPTIONS_WITH_VALUE) || at.take("compressed =") {
            at.take("=");
            at.node()?;
        } else {
            at.expect(IDLE_OPTIONS)?;
        }
        Ok(())
    }

    pub(super) fn collate(&self, column: &mut Column, at: &mut Cursor) -> Read {
        let start = *at;
        let collation = at.table_name()?;
        let written = spelled(&start.nodes[..start.nodes.len() - at.nodes.len()]).replace("pg_catalog.", "");
        column.loose |= is_listed(&collation.name, "nocase rtrim") || self.objects.is_loose(&collation);
        let spelling = if self.dialect.can(Can::InlineIndexes) { collation.name.to_lowercase() } else { written };
        column.collation = (!is_listed(&collation.name, "binary default")).then_some(spelling);
        Ok(())
    }
}

pub fn generation(draft: &mut Draft, column: &mut Column, at: &mut Cursor) -> Read {
    let is_always = !at.take("generated by default on null|generated by default");
    at.take("generated always|generated");
    at.expect("as")?;
    if at.take("identity") {
        at.take("(");
        (column.numbered, column.always_numbered, column.not_null) = (true, is_always, true);
        // Oracle prints the sequence's options without parentheses.
        while at.take("minvalue|maxvalue|increment by|start with|cache") && at.node().is_ok()
            || at.take("nominvalue|nomaxvalue|nocache|noorder|order|nocycle|cycle|nokeep|noscale")
        {}
    } else if at.take("row start|row end") {
        draft.row_times.push(column.name.clone());
        column.not_null = true;
    } else {
        at.expect("(")?;
        column.generated = true;
    }
    Ok(())
}

/// Takes an expression, up to the next option.
pub fn default_value<'a>(at: &mut Cursor<'a>) -> Read<Nodes<'a>> {
    let start = at.nodes;
    let mut open_cases = usize::from(at.node()?.is("case"));
    let mut previous = &start[0];
    while let Some(next) = at.nodes.first() {
        let ends = next.is_any(OPTIONS) || at.sees("character set|with system|without system|skip_index");
        if ends && open_cases == 0 && !previous.is_any(". ::") {
            break;
        }
        open_cases = (open_cases + usize::from(next.is("case"))).saturating_sub(usize::from(next.is("end")));
        previous = at.node()?;
    }
    Ok(&start[..start.len() - at.nodes.len()])
}

fn type_text(nodes: Nodes) -> String {
    let text = spelled(nodes);
    if text.contains(['\'', '"']) { text } else { text.replace(", ", ",") }
}

/// The collation that COLLATE names ahead, or else the usual one of the character set that is named.
pub fn named_collation(at: Cursor) -> Option<String> {
    let usual = || Some(usual_collation(&at.option("charset|character set")?.to_lowercase(), at.dialect));
    at.option("collate").map(|name| name.to_lowercase()).or_else(usual).filter(|name| !name.starts_with("binary"))
}

fn usual_collation(charset: &str, dialect: &Dialect) -> String {
    let usual = match charset {
        "latin1" | "dec8" | "swe7" => "swedish_ci",
        "gbk" | "gb2312" | "gb18030" | "big5" => "chinese_ci",
        "sjis" | "ujis" | "cp932" | "eucjpms" => "japanese_ci",
        "euckr" => "korean_ci",
        "tis620" => "thai_ci",
        "latin5" => "turkish_ci",
        "hp8" => "english_ci",
        // A server that has the 0900 collations prefers them.
        "utf8mb4" if dialect.can(Can::ByteCollation) => "0900_ai_ci",
        _ => "general_ci",
    };
    format!("{charset}_{usual}")
}

/// A column keeps its constraints when it gets another type.
pub fn retype(column: &mut Column, typed: Column) {
    let Column { declared, kind, collation, loose, narrowed, .. } = typed;
    let collation = collation.filter(|_| !matches!(kind, Kind::Unknown));
    *column = Column { declared, kind, collation, loose, narrowed, ..column.clone() };
}
