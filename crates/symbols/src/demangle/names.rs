//! `<encoding>` and `<name>`.

use super::tree::{Id, Node, Parser, join};

const ABOUT_TYPES: &[(&str, &str)] =
    &[("TV", "vtable for "), ("TT", "VTT for "), ("TI", "typeinfo for "), ("TS", "typeinfo name for ")];
const ABOUT_NAMES: &[(&str, &str)] = &[
    ("TW", "thread-local wrapper routine for "),
    ("TH", "thread-local initialization routine for "),
    ("GV", "guard variable for "),
    ("GR", "reference temporary for "),
];
const QUALIFIERS: &[(&str, &str)] = &[
    ("rVK", " const volatile restrict"),
    ("rV", " volatile restrict"),
    ("rK", " const restrict"),
    ("VK", " const volatile"),
    ("r", " restrict"),
    ("V", " volatile"),
    ("K", " const"),
];

/// What a function's name says about its signature.
#[derive(Default)]
pub struct Signature {
    /// Whether this is the name of the symbol, whose template arguments `T_` refers to.
    outermost: bool,
    is_template: bool,
    /// Whether it is a constructor, a destructor or a conversion.
    has_no_result: bool,
    qualifiers: &'static str,
    reference: &'static str,
}

impl Parser<'_> {
    pub fn encoding(&mut self) -> Option<Id> {
        let outer = (std::mem::take(&mut self.arguments), std::mem::take(&mut self.in_conversion));
        let id =
            self.nested(|this| if let b'T' | b'G' = this.peek()[0] { this.special() } else { this.entity() });
        (self.arguments, self.in_conversion) = outer;
        id
    }

    fn entity(&mut self) -> Option<Id> {
        let mut signature = Signature { outermost: true, ..Signature::default() };
        let waiting = self.forwards.len();
        let name = self.name(&mut signature)?;
        for forward in self.forwards.split_off(waiting) {
            let Node::Forward(index) = self.tree.nodes[forward] else { return None };
            self.tree.nodes[forward] = self.tree.nodes[*self.arguments.get(index)?];
        }
        let ended = |this: &mut Self| matches!(this.peek()[0], 0 | b'E' | b'.' | b'_');
        if ended(self) {
            return Some(name);
        }
        let mut suffix = join!(self, signature.qualifiers, signature.reference);
        if self.eat("Ua9enable_ifI") {
            suffix = join!(self, suffix, " [enable_if:", self.list(Self::template_argument)?, "]");
        }
        let result =
            if signature.is_template && !signature.has_no_result { Some(self.any_type()?) } else { None };
        self.eat("v");
        let parameters = self.list_until(|this| ended(this) || this.peek()[0] == b'Q', Self::any_type)?;
        if self.eat("Q") {
            suffix = join!(self, suffix, " requires ", self.expression()?);
        }
        Some(self.add(Node::Function { result, name: Some(name), parameters, suffix }))
    }

    fn special(&mut self) -> Option<Id> {
        if let Some(text) = self.choose(ABOUT_TYPES) {
            return Some(join!(self, text, self.any_type()?));
        }
        if let Some(text) = self.choose(ABOUT_NAMES) {
            let id = join!(self, text, self.name(&mut Signature::default())?);
            self.take_while(|&byte| byte.is_ascii_digit() || byte.is_ascii_uppercase() && byte != b'E');
            self.eat("_");
            return Some(id);
        }
        if self.eat("TC") {
            let derived = self.any_type()?;
            self.digits();
            self.expect("_")?;
            return Some(join!(self, "construction vtable for ", self.any_type()?, "-in-", derived));
        }
        self.expect("T")?;
        let (text, offsets) = match self.peek()[0] {
            b'c' => ("covariant return thunk to ", self.take(1).map(|_| 2)?),
            b'v' => ("virtual thunk to ", 1),
            _ => ("non-virtual thunk to ", 1),
        };
        for _ in 0..offsets {
            for _ in 0..if self.eat("v") { 2 } else { self.expect("h").map(|()| 1)? } {
                self.eat("n");
                self.digits();
                self.expect("_")?;
            }
        }
        Some(join!(self, text, self.encoding()?))
    }

    pub fn name(&mut self, signature: &mut Signature) -> Option<Id> {
        if self.eat("N") {
            return self.nested_name(signature);
        }
        if self.eat("Z") {
            return self.nested(|this| this.local_name(signature));
        }
        let scope = self.eat("St").then(|| self.part("std"));
        let known = scope.is_none() && self.peek()[0] == b'S';
        let name = if known { self.substitution()? } else { self.unqualified_name(scope, signature)? };
        if self.peek()[0] != b'I' {
            return Some(name);
        }
        if !known {
            self.remember(name);
        }
        signature.is_template = true;
        self.with_arguments(name, signature.outermost)
    }

    pub fn qualifiers(&mut self) -> &'static str {
        self.choose(QUALIFIERS).unwrap_or_default()
    }

    fn nested_name(&mut self, signature: &mut Signature) -> Option<Id> {
        signature.qualifiers = self.qualifiers();
        signature.reference = self.choose(&[("R", " &"), ("O", " &&"), ("H", "")]).unwrap_or_default();
        let mut name = None;
        while !self.eat("E") {
            signature.is_template = self.peek()[0] == b'I';
            let longer = match (self.peek(), name) {
                ([b'I', _], Some(name)) => self.with_arguments(name, signature.outermost)?,
                ([b'T', _], None) => self.template_parameter()?,
                ([b'D', b't' | b'T'], None) => self.decltype()?,
                ([b'S', _], None) => {
                    name = Some(if self.eat("St") { self.part("std") } else { self.substitution()? });
                    continue;
                }
                _ => self.unqualified_name(name, signature)?,
            };
            name = Some(self.remember(longer));
            self.eat("M");
        }
        // The whole name is a substitution only if it names a type, and then the type's rule adds it.
        self.substitutions.pop().and(name)
    }

    fn local_name(&mut self, signature: &mut Signature) -> Option<Id> {
        let function = self.encoding()?;
        self.expect("E")?;
        if self.eat("d") {
            self.digits();
            self.expect("_")?;
        }
        let entity = if self.eat("s") { self.part("string literal") } else { self.name(signature)? };
        // A number that tells namesakes apart is not shown.
        match self.peek() {
            [b'_', b'0'..=b'9'] => _ = self.take(2),
            [b'_', b'_'] => _ = (self.take(2), self.digits(), self.eat("_")),
            _ if self.rest.bytes().all(|byte| byte.is_ascii_digit()) => _ = self.digits(),
            _ => {}
        }
        Some(join!(self, function, "::", entity))
    }

    pub fn source_name(&mut self) -> Option<Id> {
        let len = self.digits().parse().ok().filter(|&len| len > 0)?;
        let name = self.take(len)?;
        Some(self.part(if name.starts_with("_GLOBAL__N") { "(anonymous namespace)" } else { name }))
    }

    fn unqualified_name(&mut self, mut scope: Option<Id>, signature: &mut Signature) -> Option<Id> {
        let friend = if scope.is_some() && self.eat("F") { "friend " } else { "" };
        self.eat("L");
        let mut bare = None;
        let name = match self.peek() {
            [b'1'..=b'9', _] => *bare.insert(self.source_name()?),
            [b'U', _] => self.unnamed_type()?,
            [b'D', b'C'] => join!(self, self.take(2).map(|_| "[")?, self.list(Self::source_name)?, "]"),
            [b'C' | b'D', _] => {
                if let Node::Stream(_, template) = self.tree.nodes[scope?] {
                    let traits = "<char, std::char_traits<char>";
                    let allocator = if template == "basic_string" { ", std::allocator<char>>" } else { ">" };
                    let (whole, bare) =
                        (join!(self, "std::", template, traits, allocator), self.part(template));
                    scope = Some(self.add(Node::Named(whole, Some(bare))));
                }
                let class = self.bare_name(scope?).unwrap_or_else(|| self.part(""));
                let inherited = self.eat("CI");
                let tilde = if inherited { "" } else { self.choose(&[("C", ""), ("D", "~")])? };
                self.take(1).filter(|kind| ("0"..="5").contains(kind))?;
                if inherited {
                    self.nested(|this| this.name(&mut Signature::default()))?;
                }
                signature.has_no_result = true;
                join!(self, tilde, class)
            }
            _ => {
                signature.has_no_result = self.peek() == *b"cv";
                self.operator_name(signature.outermost)?
            }
        };
        let name = self.tagged(name)?;
        let whole = scope.map_or(name, |scope| join!(self, scope, "::", friend, name));
        Some(self.add(Node::Named(whole, bare)))
    }

    fn tagged(&mut self, mut name: Id) -> Option<Id> {
        while self.eat("B") {
            name = join!(self, name, "[abi:", self.source_name()?, "]");
        }
        Some(name)
    }

    fn bare_name(&self, name: Id) -> Option<Id> {
        if let Node::Named(_, bare) = self.tree.nodes[name] { bare } else { None }
    }

    fn unnamed_type(&mut self) -> Option<Id> {
        if self.eat("Ut") {
            let id = join!(self, "'unnamed", self.digits(), "'");
            return self.expect("_").and(Some(id));
        }
        self.expect("Ul")?;
        let outer = (std::mem::take(&mut self.arguments), std::mem::replace(&mut self.in_lambda, true));
        let mut declared = self.part("");
        if self.at_declaration() {
            let list = self.list_until(|this| !this.at_declaration(), |this| this.declaration(true))?;
            declared = self.add(Node::Enclosed("<", list, ">"));
        }
        self.eat("v");
        let parameters = self.list(Self::any_type)?;
        (self.arguments, self.in_lambda) = outer;
        let id = join!(self, "'lambda", self.digits(), "'", declared, self.parenthesized(parameters));
        self.expect("_").and(Some(id))
    }

    fn at_declaration(&self) -> bool {
        matches!(self.peek(), [b'T', b'y' | b'n' | b't' | b'p' | b'k'])
    }

    /// A template parameter's declaration. A lambda's own get made-up names, which `T_` then refers to.
    fn declaration(&mut self, of_lambda: bool) -> Option<Id> {
        self.nested(|this| {
            let dots = if this.eat("Tp") { " ..." } else { " " };
            let (kind, name) = match this.take(2)? {
                "Ty" => (this.part("typename"), "$T"),
                "Tk" => (this.name(&mut Signature::default())?, "$T"),
                "Tn" => (this.any_type()?, "$N"),
                "Tt" => (
                    join!(this, "template<", this.list(|this| this.declaration(false))?, "> typename"),
                    "$TT",
                ),
                _ => return None,
            };
            let number = this.arguments.len().checked_sub(1).and_then(|n| "0123456789".get(n..=n));
            let name = join!(this, name, number.unwrap_or_default());
            if of_lambda {
                this.arguments.push(name);
            }
            Some(join!(this, kind, dots, name))
        })
    }

    pub fn substitution(&mut self) -> Option<Id> {
        self.expect("S")?;
        if !self.peek()[0].is_ascii_lowercase() {
            let index = match self.take_while(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase()) {
                "" => 0,
                digits => usize::from_str_radix(digits, 36).ok()?.checked_add(1)?,
            };
            return self.expect("_").and(self.substitutions.get(index).copied());
        }
        let id = match self.take(1)? {
            "s" => self.add(Node::Stream("std::string", "basic_string")),
            "i" => self.add(Node::Stream("std::istream", "basic_istream")),
            "o" => self.add(Node::Stream("std::ostream", "basic_ostream")),
            "d" => self.add(Node::Stream("std::iostream", "basic_iostream")),
            code @ ("a" | "b") => {
                let bare = self.part(if code == "a" { "allocator" } else { "basic_string" });
                let whole = join!(self, "std::", bare);
                self.add(Node::Named(whole, Some(bare)))
            }
            _ => return None,
        };
        let tagged = self.tagged(id)?;
        Some(if tagged == id { id } else { self.remember(tagged) })
    }

    pub fn template_parameter(&mut self) -> Option<Id> {
        self.expect("T")?;
        if self.eat("L") {
            self.digits();
            self.expect("_")?;
        }
        let index = self.digits().parse().map_or(0, |index: u16| usize::from(index) + 1);
        self.expect("_")?;
        if self.in_conversion {
            let forward = self.add(Node::Forward(index));
            self.forwards.push(forward);
            return Some(forward);
        }
        self.arguments.get(index).copied().or_else(|| self.in_lambda.then(|| self.part("auto")))
    }

    /// `name` and the template arguments that follow it.
    pub fn with_arguments(&mut self, name: Id, outermost: bool) -> Option<Id> {
        self.expect("I")?;
        if outermost {
            self.arguments.clear();
        }
        let argument = |this: &mut Self| {
            let argument = this.template_argument()?;
            if outermost {
                let parameter = if let Node::List(run) = this.tree.nodes[argument] {
                    this.add(Node::Pack(run))
                } else {
                    argument
                };
                this.arguments.push(parameter);
            }
            // A requires-clause is not shown.
            if this.eat("Q") {
                let outer = std::mem::replace(&mut this.in_lambda, true);
                this.expression()?;
                this.in_lambda = outer;
            }
            Some(argument)
        };
        let list = self.list(argument)?;
        let whole = join!(self, name, self.add(Node::Enclosed("<", list, ">")));
        Some(self.add(Node::Named(whole, self.bare_name(name))))
    }

    pub fn template_argument(&mut self) -> Option<Id> {
        while self.at_declaration() {
            self.declaration(false)?;
        }
        if self.eat("X") {
            self.expression().filter(|_| self.eat("E"))
        } else if self.eat("J") {
            self.nested(|this| this.list(Self::template_argument))
        } else if self.eat("LZ") {
            self.encoding().filter(|_| self.eat("E"))
        } else if self.peek()[0] == b'L' {
            self.expression()
        } else {
            self.any_type()
        }
    }
}
