//! `<expression>` and `<operator-name>`.

use super::tree::{Id, Node, Parser, join};

// How loosely each kind of expression binds. The binary operators' numbers are in their table.
const POSTFIX: u8 = 1;
const UNARY: u8 = 2;
const CAST: u8 = 3;
const LOGICAL_OR: u8 = 15;
const CONDITIONAL: u8 = 16;
const ASSIGNMENT: u8 = 17;

#[rustfmt::skip]
const BINARY: &[(&str, &str, u8)] = &[
    ("ds", ".*", 4), ("pm", "->*", 4), ("ml", "*", 5), ("dv", "/", 5), ("rm", "%", 5), ("pl", "+", 6), ("mi", "-", 6),
    ("ls", "<<", 7), ("rs", ">>", 7), ("ss", "<=>", 8), ("lt", "<", 9), ("gt", ">", 9), ("le", "<=", 9),
    ("ge", ">=", 9), ("eq", "==", 10), ("ne", "!=", 10), ("an", "&", 11), ("eo", "^", 12), ("or", "|", 13),
    ("aa", "&&", 14), ("oo", "||", 15), ("aS", "=", 17), ("pL", "+=", 17), ("mI", "-=", 17), ("mL", "*=", 17),
    ("dV", "/=", 17), ("rM", "%=", 17), ("aN", "&=", 17), ("oR", "|=", 17), ("eO", "^=", 17), ("lS", "<<=", 17),
    ("rS", ">>=", 17), ("cm", ",", 18),
];
#[rustfmt::skip]
const PREFIXES: &[(&str, &str)] = &[
    ("ps", "+"), ("ng", "-"), ("ad", "&"), ("de", "*"), ("co", "~"), ("nt", "!"), ("pp_", "++"), ("mm_", "--"),
];
#[rustfmt::skip]
const OTHERS: &[(&str, &str)] = &[
    ("nw", " new"), ("na", " new[]"), ("dl", " delete"), ("da", " delete[]"), ("aw", " co_await"), ("pp", "++"),
    ("mm", "--"), ("pt", "->"), ("cl", "()"), ("ix", "[]"),
];
const CASTS: &[(&str, &str)] =
    &[("sc", "static_cast"), ("dc", "dynamic_cast"), ("cc", "const_cast"), ("rc", "reinterpret_cast")];
const OF_TYPES: &[(&str, &str)] = &[("st", "sizeof "), ("at", "alignof "), ("ti", "typeid ")];
const OF_VALUES: &[(&str, &str)] =
    &[("sz", "sizeof "), ("az", "alignof "), ("te", "typeid "), ("nx", "noexcept ")];
const SUFFIXES: &[(&str, &str)] =
    &[("i", ""), ("j", "u"), ("l", "l"), ("m", "ul"), ("x", "ll"), ("y", "ull")];

impl Parser<'_> {
    fn binary_operator(&mut self) -> Option<(&'static str, u8)> {
        BINARY.iter().find(|(code, ..)| self.eat(code)).map(|&(_, sign, looseness)| (sign, looseness))
    }

    pub fn operator_name(&mut self, outermost: bool) -> Option<Id> {
        if self.eat("cv") {
            let outer = self.in_conversion;
            // Only a template parameter can be confused with the operator's own template arguments.
            self.in_conversion |= outermost && !self.rest.starts_with('S');
            let target = self.any_type()?;
            self.in_conversion = outer;
            return Some(join!(self, "operator ", target));
        }
        if self.eat("li") {
            return Some(join!(self, "operator\"\" ", self.source_name()?));
        }
        let sign = self
            .choose(OTHERS)
            .or_else(|| self.choose(PREFIXES))
            .or_else(|| Some(self.binary_operator()?.0))?;
        Some(join!(self, "operator", sign))
    }

    pub fn expression(&mut self) -> Option<Id> {
        self.nested(|this| this.operation().map(|(id, looseness)| this.add(Node::Expression(id, looseness))))
    }

    /// An expression, in parentheses if it binds more loosely than `loosest`.
    fn operand(&mut self, loosest: u8) -> Option<Id> {
        let id = self.expression()?;
        Some(match self.tree.nodes[id] {
            Node::Expression(_, looseness) if looseness > loosest => self.parenthesized(id),
            _ => id,
        })
    }

    fn call_arguments(&mut self) -> Option<Id> {
        self.list(|this| this.operand(ASSIGNMENT)).map(|list| self.parenthesized(list))
    }

    fn operation(&mut self) -> Option<(Id, u8)> {
        let global = if self.eat("gs") { "::" } else { "" };
        if let Some((sign, looseness)) = self.binary_operator() {
            let (left, right) = if looseness == ASSIGNMENT {
                (LOGICAL_OR - 1, looseness)
            } else {
                (looseness, looseness - 1)
            };
            let after = if looseness == 4 { "" } else { " " };
            let before = if sign == "," { "" } else { after };
            let id = join!(self, self.operand(left)?, before, sign, after, self.operand(right)?);
            return Some((if let ">" | ">>" = sign { self.add(Node::Greater(id)) } else { id }, looseness));
        }
        if let Some(sign) = self.choose(PREFIXES) {
            return Some((join!(self, sign, self.operand(POSTFIX)?), UNARY));
        }
        if let Some(cast) = self.choose(CASTS) {
            let (target, value) = (self.any_type()?, self.expression()?);
            return Some((join!(self, cast, "<", target, ">", self.parenthesized(value)), POSTFIX));
        }
        for (words, rule) in [(OF_TYPES, Self::any_type as fn(&mut Self) -> _), (OF_VALUES, Self::expression)]
        {
            if let Some(word) = self.choose(words) {
                let inner = rule(self)?;
                return Some((join!(self, word, self.parenthesized(inner)), UNARY));
            }
        }
        if let Some(id) = self.primary(global) {
            return Some((id?, 0));
        }
        Some(match self.take(2)? {
            code @ ("pp" | "mm") => {
                (join!(self, self.operand(0)?, if code == "pp" { "++" } else { "--" }), POSTFIX)
            }
            code @ ("dt" | "pt") => (
                join!(self, self.operand(POSTFIX)?, if code == "dt" { "." } else { "->" }, self.operand(0)?),
                POSTFIX,
            ),
            "cl" | "cp" => (join!(self, self.operand(POSTFIX)?, self.call_arguments()?), POSTFIX),
            "ix" => (join!(self, self.operand(0)?, "[", self.expression()?, "]"), POSTFIX),
            "cv" => {
                let target = self.any_type()?;
                let value = if self.eat("_") {
                    self.call_arguments()?
                } else {
                    self.expression().map(|it| self.parenthesized(it))?
                };
                (join!(self, "(", target, ")", value), CAST)
            }
            "qu" => {
                let test = self.operand(LOGICAL_OR)?;
                (
                    join!(self, test, " ? ", self.operand(ASSIGNMENT)?, " : ", self.operand(ASSIGNMENT)?),
                    CONDITIONAL,
                )
            }
            code @ ("nw" | "na") => {
                let placed = self.peek()[0] != b'_';
                let place = self.list_until(|this| this.eat("_"), Self::expression)?;
                let place = if placed { self.parenthesized(place) } else { place };
                let head = join!(
                    self,
                    global,
                    if code == "nw" { "new" } else { "new[]" },
                    place,
                    " ",
                    self.any_type()?
                );
                (
                    if self.eat("E") {
                        head
                    } else {
                        join!(self, head, self.expect("pi").and_then(|()| self.call_arguments())?)
                    },
                    UNARY,
                )
            }
            "dl" => (join!(self, global, "delete ", self.expression()?), UNARY),
            "da" => (join!(self, global, "delete[] ", self.expression()?), UNARY),
            "tw" => (join!(self, "throw ", self.expression()?), 0),
            "tr" => (self.part("throw"), 0),
            "il" => (join!(self, "{", self.list(Self::expression)?, "}"), 0),
            "tl" => (join!(self, self.any_type()?, "{", self.list(Self::expression)?, "}"), 0),
            "di" => (join!(self, ".", self.source_name()?, " = ", self.expression()?), 0),
            "sp" => (self.expansion()?, 0),
            "sZ" => (join!(self, "sizeof...(", self.expansion()?, ")"), 0),
            "sP" => (join!(self, "sizeof... (", self.list(Self::template_argument)?, ")"), 0),
            code @ ("fl" | "fr" | "fL" | "fR") => (self.fold(code)?, 0),
            _ => return None,
        })
    }

    fn expansion(&mut self) -> Option<Id> {
        self.expression().map(|pattern| self.add(Node::Expansion(pattern)))
    }

    fn fold(&mut self, code: &str) -> Option<Id> {
        let sign = join!(self, " ", self.binary_operator()?.0, " ");
        let pack = |this: &mut Self| this.expansion().map(|pack| this.parenthesized(pack));
        let inner = match code {
            "fl" => join!(self, "...", sign, pack(self)?),
            "fr" => join!(self, pack(self)?, sign, "..."),
            "fL" => join!(self, self.operand(CAST)?, sign, "...", sign, pack(self)?),
            _ => join!(self, pack(self)?, sign, "...", sign, self.operand(CAST)?),
        };
        Some(self.parenthesized(inner))
    }

    /// A literal, a parameter or a name, if one is next.
    fn primary(&mut self, global: &'static str) -> Option<Option<Id>> {
        Some(match self.peek() {
            [b'L', _] => self.literal(),
            [b'T', _] => self.template_parameter(),
            [b'f', b'p'] => self.function_parameter(),
            [b'f', b'L'] if self.rest.as_bytes().get(2).is_some_and(u8::is_ascii_digit) => {
                self.function_parameter()
            }
            [b'1'..=b'9', _] | [b's', b'r'] | [b'o' | b'd', b'n'] => {
                self.unresolved_name().map(|name| join!(self, global, name))
            }
            [b'u', _] => self.vendor_call(),
            _ => return None,
        })
    }

    fn vendor_call(&mut self) -> Option<Id> {
        self.expect("u")?;
        Some(join!(self, self.source_name()?, "(", self.list(Self::template_argument)?, ")"))
    }

    fn function_parameter(&mut self) -> Option<Id> {
        if self.eat("fpT") {
            return Some(self.part("this"));
        }
        self.take_while(|&byte| byte != b'p');
        self.expect("p")?;
        self.qualifiers();
        let id = join!(self, "fp", self.digits());
        self.expect("_").and(Some(id))
    }

    fn literal(&mut self) -> Option<Id> {
        self.expect("L")?;
        let number = |this: &mut Self| {
            let sign = if this.eat("n") { "-" } else { "" };
            // A floating-point number is its bits, in hexadecimal.
            join!(this, sign, this.take_while(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f')))
        };
        let id = if let Some(word) =
            self.choose(&[("b0", "false"), ("b1", "true"), ("Dn0", "nullptr"), ("Dn", "nullptr")])
        {
            self.part(word)
        } else if let Some(suffix) = self.choose(SUFFIXES) {
            join!(self, number(self), suffix)
        } else if self.eat("_Z") {
            self.encoding()?
        } else if self.peek()[0] == b'A' {
            join!(self, "\"<", self.any_type()?, ">\"")
        } else {
            join!(self, "(", self.any_type()?, ")", number(self))
        };
        self.expect("E").and(Some(id))
    }

    fn maybe_arguments(&mut self, name: Id) -> Option<Id> {
        if self.peek()[0] == b'I' { self.with_arguments(name, false) } else { Some(name) }
    }

    fn simple_name(&mut self) -> Option<Id> {
        self.source_name().and_then(|name| self.maybe_arguments(name))
    }

    fn unresolved_name(&mut self) -> Option<Id> {
        let mut scope = self.part("");
        if self.eat("sr") {
            let mut levels = self.peek()[0].is_ascii_digit();
            if !levels {
                levels = self.eat("N");
                scope = join!(self, self.any_type()?, "::");
            }
            while levels && !self.eat("E") {
                scope = join!(self, scope, self.simple_name()?, "::");
            }
        }
        let numbered = |this: &Self| this.peek()[0].is_ascii_digit();
        let name = if numbered(self) {
            self.simple_name()?
        } else if self.eat("dn") {
            join!(self, "~", if numbered(self) { self.simple_name()? } else { self.any_type()? })
        } else {
            self.eat("on");
            self.operator_name(false).and_then(|name| self.maybe_arguments(name))?
        };
        Some(join!(self, scope, name))
    }
}
