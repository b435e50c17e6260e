//! `<type>`.

use super::names::Signature;
use super::tree::{Id, Node, Parser, join};

/// The types that have a lower-case letter, from `a` to `z`.
#[rustfmt::skip]
const BY_LETTER: [&str; 26] = [
    "signed char", "bool", "char", "double", "long double", "float", "__float128", "unsigned char", "int",
    "unsigned int", "", "long", "unsigned long", "__int128", "unsigned __int128", "", "", "", "short",
    "unsigned short", "", "void", "wchar_t", "long long", "unsigned long long", "...",
];
#[rustfmt::skip]
const BY_CODE: &[(&str, &str)] = &[
    ("Dn", "std::nullptr_t"), ("Da", "auto"), ("Dc", "decltype(auto)"), ("Du", "char8_t"), ("Ds", "char16_t"),
    ("Di", "char32_t"), ("Dh", "half"), ("Df", "decimal32"), ("Dd", "decimal64"), ("De", "decimal128"),
    ("DF16b", "std::bfloat16_t"),
];

impl Parser<'_> {
    pub fn any_type(&mut self) -> Option<Id> {
        let builtin = match self.peek()[0] {
            letter @ b'a'..=b'z' => Some(BY_LETTER[usize::from(letter - b'a')])
                .filter(|name| !name.is_empty() && self.take(1).is_some()),
            b'D' => self.choose(BY_CODE),
            _ => None,
        };
        if let Some(name) = builtin {
            return Some(self.part(name));
        }
        if self.eat("DF") {
            return Some(join!(self, "_Float", self.digits(), self.choose(&[("_", ""), ("x", "x")])?));
        }
        if matches!(self.peek(), [b'S', next] if next != b't') {
            let known = self.substitution()?;
            if self.peek()[0] != b'I' || self.in_conversion {
                return Some(known);
            }
            return self.nested(|this| this.with_arguments(known, false)).map(|id| self.remember(id));
        }
        self.nested(Self::compound_type).map(|id| self.remember(id))
    }

    fn compound_type(&mut self) -> Option<Id> {
        let qualifiers = self.qualifiers();
        if let [b'F', _] | [b'D', b'o' | b'O' | b'w' | b'x'] = self.peek() {
            return self.function_type(qualifiers);
        }
        if !qualifiers.is_empty() {
            return self.any_type().map(|inner| self.add(Node::Qualified(inner, qualifiers)));
        }
        if let Some(sign) = self.choose(&[("P", "*"), ("R", "&"), ("O", "&&")]) {
            return self.any_type().map(|inner| self.add(Node::Pointer(inner, sign)));
        }
        if let Some(word) = self.choose(&[("C", " complex"), ("G", " imaginary")]) {
            return Some(join!(self, self.any_type()?, word));
        }
        if let Some(word) = self.choose(&[("Ts", "struct "), ("Tu", "union "), ("Te", "enum ")]) {
            return Some(join!(self, word, self.name(&mut Signature::default())?));
        }
        let node = match self.peek() {
            [b'D', b't' | b'T'] => return self.decltype(),
            [b'T', _] => {
                let parameter = self.template_parameter()?;
                if self.peek()[0] != b'I' || self.in_conversion {
                    return Some(parameter);
                }
                self.remember(parameter);
                return self.with_arguments(parameter, false);
            }
            // A vendor's type or type trait, such as `__remove_cvref(T)`.
            _ if self.eat("u") => {
                let name = self.source_name()?;
                return Some(if self.eat("I") {
                    join!(self, name, "(", self.list(Self::any_type)?, ")")
                } else {
                    name
                });
            }
            [b'U', b'1'..=b'9'] => {
                let qualifier = self.take(1).and_then(|_| self.source_name())?;
                return Some(join!(self, self.any_type()?, " ", qualifier));
            }
            _ if self.eat("Dv") => {
                let length = self.length()?;
                return Some(join!(self, self.any_type()?, " vector[", length, "]"));
            }
            _ if self.eat("Dp") => Node::Expansion(self.any_type()?),
            _ if self.eat("A") => Node::Array { length: self.length()?, element: self.any_type()? },
            _ if self.eat("M") => Node::Member { class: self.any_type()?, member: self.any_type()? },
            _ => return self.name(&mut Signature::default()),
        };
        Some(self.add(node))
    }

    fn length(&mut self) -> Option<Id> {
        let length = if let b'0'..=b'9' | b'_' = self.peek()[0] {
            join!(self, self.digits())
        } else {
            self.expression()?
        };
        self.expect("_").and(Some(length))
    }

    fn function_type(&mut self, qualifiers: &'static str) -> Option<Id> {
        let throws = if self.eat("DO") {
            join!(self, " noexcept(", self.list(Self::expression)?, ")")
        } else if self.eat("Dw") {
            join!(self, " throw(", self.list(Self::any_type)?, ")")
        } else {
            join!(self, if self.eat("Do") { " noexcept" } else { "" })
        };
        self.eat("Dx");
        self.expect("F")?;
        self.eat("Y");
        let result = Some(self.any_type()?);
        self.eat("v");
        let parameters =
            self.list_until(|this| matches!(this.peek(), [b'E', _] | [b'R' | b'O', b'E']), Self::any_type)?;
        let suffix = join!(self, qualifiers, self.choose(&[("E", ""), ("RE", " &"), ("OE", " &&")])?, throws);
        Some(self.add(Node::Function { result, name: None, parameters, suffix }))
    }

    pub fn decltype(&mut self) -> Option<Id> {
        self.take(2)?;
        let inner = self.expression().filter(|_| self.eat("E"))?;
        Some(join!(self, "decltype", self.parenthesized(inner)))
    }
}
