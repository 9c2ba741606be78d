use super::*;
use crate::sql::*;

const T: RowId = RowId::known("t");

fn printer(dialect: &str) -> Printer {
    Printer::new(Dialect::load(dialect, None).unwrap())
}

fn named(name: &str) -> TableName {
    TableName { schema: String::new(), name: name.into() }
}

fn one_line(dialect: &str, select: &Select) -> String {
    printer(dialect).select(select).split_whitespace().collect::<Vec<_>>().join(" ")
}

fn typed(sql: &str) -> Expr {
    Node::User(UserSql { pieces: vec![UserPiece::Text(sql.into())], is_atom: false, reserved: Vec::new() }).into()
}

#[test]
fn parentheses_follow_the_tree() {
    let (mysql, [a, b, c]) = (printer("mysql"), ["a", "b", "c"].map(word));
    let cases = [
        (a.minus(b.minus(&c)), "a - (b - c)"),
        (a.minus(&b).minus(&c), "a - b - c"),
        (a.plus(&b).times(&c), "(a + b) * c"),
        (a.minus(number(-1)), "a - (-1)"),
        (all([any([a.clone(), b.clone()]), c.is_null().negated()]), "(a OR b) AND NOT (c IS NULL)"),
        (mysql.dialect.spell.distinct.of([&typed("x OR y"), &a.plus(1)]), "NOT ((x OR y) <=> a + 1)"),
        (a.is_in([]), "FALSE"),
    ];
    for (expr, text) in cases {
        assert_eq!(mysql.expr(&expr), text);
    }
    assert_eq!(printer("sqlite").expr(&concat([a.plus(1), text("x"), text("y")])), "(a + 1) || 'xy'");
}

#[test]
fn an_alias_hides_no_other_relation() {
    let inner = RowId::fresh("t");
    let lookup = named("b").aliased(inner).rows().filter([inner.own("id").equals(T.own("id"))]);
    let select = named("a").aliased(T).rows().column(lookup.exists());
    assert_eq!(one_line("mysql", &select), "SELECT EXISTS (SELECT 1 FROM `b` AS t2 WHERE t2.id = t.id) FROM `a` AS t");
}

#[test]
fn an_alias_avoids_the_users_words() {
    let pieces = vec![
        UserPiece::Text("(SELECT 1 FROM b T WHERE T.id = ".into()),
        UserPiece::Nested(T.column("id")),
        UserPiece::Text(")".into()),
    ];
    let sql = Expr::from(Node::User(UserSql { pieces, is_atom: true, reserved: vec!["T".into()] }));
    let aliased = named("a").aliased(T).rows().column(sql.clone());
    assert_eq!(one_line("mysql", &aliased), "SELECT (SELECT 1 FROM b T WHERE T.id = t2.`id`) FROM `a` AS t2");
    let itself = Relation::itself(&named("a"), T).rows().column(sql).column(T.column("id"));
    assert_eq!(one_line("mysql", &itself), "SELECT (SELECT 1 FROM b T WHERE T.id = `a`.`id`), `id` FROM `a`");
}

#[test]
fn a_format_pattern_doubles_every_other_percent_sign() {
    let names = ["day".to_owned()];
    let rows = Select::value(text("5%")).column(Expr::from(Node::Parameter("day".into())));
    let select = rows.nested(T).column(T.column("100%"));
    let printed = printer("postgres").printing().parameters(Parameters::Positions(&names)).verdict(&select, None);
    assert_eq!(printed, "SELECT t.\"100%%\"\nFROM (SELECT '5%%', %1$L) AS t");
}
