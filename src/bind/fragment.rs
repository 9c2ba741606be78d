//! The user's SQL: checked to be one expression, query or statement, and rewritten token by token,
//! so that it reaches the server as it was typed, apart from variables, comments and column names.

use sqlparser::{
    ast::{Expr, OrderBySort, Query},
    parser::{Parser, ParserError},
    tokenizer::{Location, Token, TokenWithSpan, Tokenizer, Whitespace},
};

use super::survey::{MAX_DEPTH, Survey};
use crate::{
    schema::{Column, TableName, find_column, same_name},
    error::{Error, Result},
    emit::Sql,
    spec::{Scalar, Variable, Variables},
};

const MAX_TOKENS: usize = 100_000;
const MAX_NESTING: usize = 64;
/// Words that the parser takes for column names, though the server does not.
const BARE_WORDS: &[&str] = &[
    "microsecond",
    "second",
    "minute",
    "hour",
    "day",
    "week",
    "month",
    "quarter",
    "year",
    "date",
    "time",
    "datetime",
    "sysdate",
    "systimestamp",
    "utc_date",
    "utc_time",
    "utc_timestamp",
    "current_user",
    "current_schema",
    "current_role",
    "user",
    "rowid",
    "rownum",
    "ctid",
];

#[derive(Clone, Debug)]
enum Piece {
    Text(String),
    Column(String),
    Shard,
}

#[derive(Clone, Debug, Default)]
pub struct Fragment {
    pieces: Vec<Piece>,
    /// The tables that it reads.
    pub tables: Vec<TableName>,
    /// Every word in it, which may name a column from inside a subquery.
    pub words: Vec<String>,
    pub has_variables: bool,
    /// The SQL for each variable left open.
    pub parameters: Vec<String>,
    needs_parentheses: bool,
}

pub struct OrderTerm {
    pub value: Fragment,
    pub descending: bool,
    pub nulls_first: Option<bool>,
}

/// What a fragment needs from its surroundings.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub sql: &'a Sql,
    pub variables: &'a Variables,
}

/// The table whose columns an expression may name.
#[derive(Clone, Copy)]
pub struct Owner<'a> {
    pub name: &'a str,
    pub columns: &'a [Column],
    /// Nothing is known about its columns, so any name will do.
    pub open: bool,
    pub has_shards: bool,
}

/// Tokens for the parser, and beside each the piece that it prints as.
struct Lexed {
    tokens: Vec<TokenWithSpan>,
    fragment: Fragment,
}

impl Reader<'_> {
    pub fn expression(&self, text: &str, owner: Owner) -> Result<(Fragment, Expr)> {
        let lexed = self.lex(text, owner.has_shards)?;
        let expression = self.parse(&lexed.tokens, "expression", Parser::parse_expr)?;
        Ok((lexed.bind(&expression, owner, self.sql)?, expression))
    }

    pub fn order(&self, text: &str, owner: Owner) -> Result<Vec<OrderTerm>> {
        let lexed = self.lex(text, owner.has_shards)?;
        let terms = self.parse(&lexed.tokens, "ORDER BY list", |parser| {
            parser.parse_comma_separated(|parser| {
                let start = parser.index();
                let term = parser.parse_order_by_expr()?;
                Ok((start, term))
            })
        })?;
        let term = |(start, term): (usize, sqlparser::ast::OrderByExpr)| {
            if matches!(term.expr, Expr::Value(_)) && !lexed.fragment.uses_shard() {
                return Err(Error::invalid(format!("`{}` is the same for every row; name a column", term.expr)));
            }
            let mut parser =
                Parser::new(self.sql.dialect.grammar()).with_tokens_with_locations(lexed.tokens[start..].to_vec());
            parser.parse_expr().map_err(|cause| Error::invalid(cause.to_string()))?;
            let range = start..(start + parser.index()).min(lexed.tokens.len());
            let fragment = Fragment { pieces: lexed.fragment.pieces[range.clone()].to_vec(), ..lexed.fragment.clone() };
            let value = Lexed { tokens: lexed.tokens[range].to_vec(), fragment }.bind(&term.expr, owner, self.sql)?;
            Ok(OrderTerm {
                value,
                descending: term.options.sort == Some(OrderBySort::Desc),
                nulls_first: term.options.nulls_first,
            })
        };
        terms.into_iter().map(term).collect()
    }

    pub fn query(&self, text: &str) -> Result<(Fragment, Box<Query>)> {
        let mut lexed = self.lex(text, false)?;
        let query = self.parse(&lexed.tokens, "query", Parser::parse_query)?;
        lexed.fragment.tables = Survey::of(&query)?.tables;
        Ok((lexed.fragment, query))
    }

    /// One statement of any kind, and its first word in lower case.
    pub fn statement(&self, text: &str) -> Result<(String, String)> {
        let lexed = self.lex(text, false)?;
        if lexed.tokens.iter().any(|token| token.token == Token::SemiColon) {
            return Err(Error::invalid("this holds more than one statement")
                .help("make it a list, with one statement in each entry"));
        }
        let verb =
            lexed.fragment.words.first().ok_or_else(|| Error::invalid("this statement is empty"))?.to_lowercase();
        Ok((lexed.fragment.plain(self.sql, None), verb))
    }

    fn parse<T>(
        &self,
        tokens: &[TokenWithSpan],
        what: &str,
        parse: impl FnOnce(&mut Parser<'static>) -> Result<T, ParserError>,
    ) -> Result<T> {
        let mut parser = Parser::new(self.sql.dialect.grammar())
            .with_recursion_limit(MAX_NESTING * 2)
            .with_tokens_with_locations(tokens.to_vec());
        let not_one = |cause: String| Error::invalid(format!("this is not one SQL {what}: {cause}"));
        let parsed =
            parse(&mut parser).map_err(|cause| not_one(cause.to_string().replace("sql parser error: ", "")))?;
        match parser.peek_token().token {
            Token::EOF => Ok(parsed),
            Token::Word(word) if same_name(&word.value, "limit") => {
                Err(not_one("LIMIT is not allowed, because it would pick other rows on each reading".into())
                    .help("use `commit_every` to write in batches"))
            }
            token => Err(not_one(format!("`{token}` follows its end"))),
        }
    }

    fn lex(&self, text: &str, has_shards: bool) -> Result<Lexed> {
        let text = text.trim().trim_end_matches(';').trim_end();
        if text.contains("/*!") || text.contains("/*M!") {
            return Err(Error::invalid("a /*! … */ comment runs on some servers only; write its content plainly"));
        }
        let tokens = Tokenizer::new(self.sql.dialect.grammar(), text)
            .tokenize_with_location()
            .map_err(|cause| Error::invalid(format!("this is not valid SQL: {cause}")))?;
        if tokens.len() > MAX_TOKENS {
            return Err(Error::invalid(format!("this SQL has more than {MAX_TOKENS} tokens")));
        }
        let is_set_operator = |token: &&TokenWithSpan| matches!(&token.token, Token::Word(word) if ["union", "except", "intersect"].iter().any(|operator| same_name(operator, &word.value)));
        if tokens.iter().filter(is_set_operator).count() > MAX_DEPTH {
            return Err(Error::invalid(format!("this SQL has more than {MAX_DEPTH} set operations")));
        }
        let lines: Vec<Vec<char>> = text.split_inclusive('\n').map(|line| line.chars().collect()).collect();
        let typed = |token: &TokenWithSpan| -> String {
            let (start, end) = (token.span.start, token.span.end);
            lines[start.line as usize - 1]
                .iter()
                .skip(start.column as usize - 1)
                .take(end.column.saturating_sub(start.column) as usize)
                .collect()
        };
        let mut lexed = Lexed { tokens: Vec::new(), fragment: Fragment::default() };
        let mut tokens = tokens.into_iter().peekable();
        let (mut brackets, mut nesting) = (0, 0_usize);
        while let Some(mut token) = tokens.next() {
            let variable = match (&token.token, tokens.peek().map(|next| &next.token)) {
                (Token::Colon, Some(Token::Word(word))) if brackets == 0 && word.quote_style.is_none() => {
                    Some(word.value.clone())
                }
                _ => None,
            };
            let piece = match (variable, &token.token) {
                (Some(name), _) => {
                    tokens.next();
                    let piece;
                    (piece, token.token) = self.variable(&name, has_shards, &mut lexed.fragment)?;
                    piece
                }
                (_, Token::Placeholder(text)) => {
                    return Err(
                        Error::invalid(format!("`{text}` has no meaning here")).help("write a variable as :name")
                    );
                }
                (_, Token::StringConcat) if self.sql.spell("concat_separator", &[]) != " || " => {
                    return Err(
                        Error::invalid("the meaning of `||` depends on sql_mode").help("write CONCAT(a, b), or OR")
                    );
                }
                (
                    _,
                    Token::SingleQuotedString(value)
                    | Token::DoubleQuotedString(value)
                    | Token::NationalStringLiteral(value)
                    | Token::EscapedStringLiteral(value)
                    | Token::UnicodeStringLiteral(value),
                ) => Piece::Text(self.string(value, &lexed)?),
                (_, Token::DollarQuotedString(quoted)) => Piece::Text(self.sql.text(&quoted.value)),
                (_, Token::Whitespace(Whitespace::MultiLineComment(hint)))
                    if hint.starts_with('+') && !hint.contains("/*") =>
                {
                    Piece::Text(format!("/*{hint}*/"))
                }
                (_, Token::Whitespace(Whitespace::Newline)) => Piece::Text("\n".into()),
                (_, Token::Whitespace(_)) => Piece::Text(" ".into()),
                // The parser would take `--1` for arithmetic and a client for a comment.
                (_, Token::Minus) if tokens.peek().is_some_and(|next| next.token == Token::Minus) => {
                    Piece::Text("- ".into())
                }
                (_, other) => {
                    brackets += i32::from(*other == Token::LBracket) - i32::from(*other == Token::RBracket);
                    nesting = (nesting + usize::from(*other == Token::LParen))
                        .saturating_sub(usize::from(*other == Token::RParen));
                    if nesting > MAX_NESTING {
                        return Err(Error::invalid(format!(
                            "this SQL is nested more than {MAX_NESTING} parentheses deep"
                        )));
                    }
                    if let Token::Word(word) = other {
                        lexed.fragment.words.push(word.value.clone());
                    }
                    Piece::Text(typed(&token))
                }
            };
            lexed.fragment.pieces.push(piece);
            lexed.tokens.push(token);
        }
        Ok(lexed)
    }

    fn string(&self, value: &str, before: &Lexed) -> Result<String> {
        let placeholder = value.split_once("${").and_then(|(_, rest)| rest.split_once('}')).map(|(name, _)| name);
        if let Some(name) = placeholder.filter(|name| self.variables.get(name).is_ok()) {
            return Err(Error::invalid(format!("`${{{name}}}` is not filled in inside SQL"))
                .help(format!("write :{name}, without quotes")));
        }
        let literal = self.sql.text(value);
        // These take a bare string, with no character set before it.
        let wants_bare = matches!(before.tokens.iter().map(|token| &token.token).rfind(|token| !matches!(token, Token::Whitespace(_))),
            Some(Token::Word(word)) if word.value.starts_with('_') || same_name(&word.value, "separator"));
        Ok(if wants_bare && literal.starts_with('_') {
            literal[literal.find(' ').unwrap_or(0)..].to_owned()
        } else {
            literal
        })
    }

    /// The piece for `:name`, and a token that parses like it.
    fn variable(&self, name: &str, has_shards: bool, fragment: &mut Fragment) -> Result<(Piece, Token)> {
        let text_token = Token::SingleQuotedString(String::new());
        if name == "shard" && has_shards {
            return Ok((Piece::Shard, text_token));
        }
        fragment.has_variables = true;
        Ok(match self.variables.get(name)? {
            Variable::Value(Scalar::Text(text)) if text.contains('\0') => {
                return Err(Error::invalid(format!("the variable `{name}` holds a NUL character")));
            }
            Variable::Value(value @ Scalar::Text(_)) => (Piece::Text(self.sql.literal(value)), text_token),
            Variable::Value(value @ Scalar::Number(_)) => {
                (Piece::Text(self.sql.literal(value)), Token::Number("0".into(), false))
            }
            Variable::Value(value) => (Piece::Text(self.sql.literal(value)), Token::make_keyword("NULL")),
            Variable::Open => {
                let open = crate::emit::placeholder(name);
                fragment.parameters.push(open.clone());
                (Piece::Text(open), text_token)
            }
        })
    }
}

impl Lexed {
    /// Turns the tokens that name a column of `owner` into column pieces.
    fn bind(mut self, expression: &Expr, owner: Owner, sql: &Sql) -> Result<Fragment> {
        let survey = Survey::of(expression)?;
        let token_at = |place: Location| self.tokens.iter().position(|token| token.span.start == place);
        let reads_own_table = survey.tables.iter().any(|table| same_name(&table.name, owner.name));
        for (path, in_subquery) in &survey.names {
            let (name, qualifiers) = path.split_last().expect("a name has a part");
            let is_ours = match qualifiers.last() {
                Some(table) => same_name(&table.value, owner.name) && !(*in_subquery && reads_own_table),
                None => !in_subquery,
            };
            let is_bare_word = name.quote_style.is_none()
                && (path[0].value.starts_with('@') || BARE_WORDS.iter().any(|word| same_name(word, &name.value)));
            let column = match find_column(owner.columns, &name.value) {
                _ if !is_ours && (*in_subquery || is_bare_word) => continue,
                _ if !is_ours => {
                    return Err(Error::invalid(format!(
                        "`{}` is not a table here",
                        qualifiers[qualifiers.len() - 1].value
                    ))
                    .help(format!("write the column by itself, as {name}")));
                }
                Some(column) => column.name.clone(),
                None if is_bare_word => continue,
                None if owner.open && name.quote_style.is_some() => name.value.clone(),
                None if owner.open => sql.dialect.fold(&name.value),
                None => return Err(super::no_such_column(owner.name, &name.value, owner.columns)),
            };
            if let (Some(first), Some(last)) = (token_at(path[0].span.start), token_at(name.span.start)) {
                self.fragment.pieces[first..last].fill(Piece::Text(String::new()));
                self.fragment.pieces[last] = Piece::Column(column);
            }
        }
        for token in &self.tokens {
            if let Token::DoubleQuotedString(text) = &token.token
                && find_column(owner.columns, text).is_some()
            {
                return Err(Error::invalid(format!("\"{text}\" could be a column or text"))
                    .help(format!("write `{text}` for the column, or '{text}' for the text")));
            }
        }
        let is_atom = matches!(
            expression,
            Expr::Identifier(_)
                | Expr::CompoundIdentifier(_)
                | Expr::Value(_)
                | Expr::Function(_)
                | Expr::Nested(_)
                | Expr::Case { .. }
                | Expr::Subquery(_)
        );
        Ok(Fragment { tables: survey.tables, needs_parentheses: !is_atom, ..self.fragment })
    }
}

impl Fragment {
    pub fn column(name: &str) -> Self {
        Self { pieces: vec![Piece::Column(name.to_owned())], ..Self::default() }
    }

    /// SQL that the catalog supplied.
    pub fn trusted(text: String) -> Self {
        Self { pieces: vec![Piece::Text(text)], ..Self::default() }
    }

    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.pieces.iter().filter_map(|piece| if let Piece::Column(name) = piece { Some(name.as_str()) } else { None })
    }

    /// The column's name, if this is one column and nothing more.
    pub fn as_column(&self) -> Option<&str> {
        let mut pieces =
            self.pieces.iter().filter(|piece| !matches!(piece, Piece::Text(text) if text.trim().is_empty()));
        match (pieces.next(), pieces.next()) {
            (Some(Piece::Column(name)), None) => Some(name),
            _ => None,
        }
    }

    pub fn uses_shard(&self) -> bool {
        self.pieces.iter().any(|piece| matches!(piece, Piece::Shard))
    }

    pub fn mentions(&self, column: &str) -> bool {
        self.columns().chain(self.words.iter().map(String::as_str)).any(|word| same_name(word, column))
    }

    /// Prints it with `column` deciding what stands for each column.
    pub fn print(&self, column: impl Fn(&str) -> String, shard: Option<&str>) -> String {
        let print = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Column(name) => column(name),
            Piece::Shard => shard.unwrap_or("NULL").to_owned(),
        };
        let text: String = self.pieces.iter().map(print).collect();
        if self.needs_parentheses { format!("({})", text.trim()) } else { text.trim().to_owned() }
    }

    pub fn plain(&self, sql: &Sql, shard: Option<&str>) -> String {
        self.print(|name| sql.name(name), shard)
    }

    pub fn qualified(&self, sql: &Sql, alias: &str) -> String {
        self.print(|name| sql.column(alias, name), None)
    }
}
