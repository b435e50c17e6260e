//! C++ and Rust names.

use droidperf_symbols::demangle;
use proptest::prelude::*;

use crate::support::*;

/// Each with what LLVM 23's demangler makes of it.
#[rustfmt::skip]
const CPP: &[(&str, &str)] = &[
    ("_ZN4shop12_GLOBAL__N_14anonEv", "shop::(anonymous namespace)::anon()"),
    ("_ZN4shop2tfIcEEPFT_iEv", "char (*shop::tf<char>())(int)"),
    ("_ZN4shop3bigILi2EEENSt9enable_ifIXgtT_Li1EEvE4typeEv", "std::enable_if<(2 > 1), void>::type shop::big<2>()"),
    ("_ZN4shop3litILm8ELin3ELb1ELc97EEEvv", "void shop::lit<8ul, -3, true, (char)97>()"),
    ("_ZN4shop3sumIiEEDTplfp_mlfp0_mifp_fp0_ET_S2_", "decltype(fp + fp0 * (fp - fp0)) shop::sum<int>(int, int)"),
    ("_ZN4shop3tagB5cxx11Ev", "shop::tag[abi:cxx11]()"),
    ("_ZN4shop3useENS_4CartE", "shop::use(shop::Cart)"),
    ("_ZN4shop4Cart5totalEPFicERA3_iMS0_iMS0_KFvvE", "shop::Cart::total(int (*)(char), int (&) [3], int shop::Cart::*, void (shop::Cart::*)() const)"),
    ("_ZN4shop4CartC1IcEEPKT_i", "shop::Cart::Cart<char>(char const*, int)"),
    ("_ZN4shop4CartC2IcEEPKT_i", "shop::Cart::Cart<char>(char const*, int)"),
    ("_ZN4shop4CartC5IcEEPKT_i", "shop::Cart::Cart<char>(char const*, int)"),
    ("_ZN4shop4CartD1Ev", "shop::Cart::~Cart()"),
    ("_ZN4shop4packIJEEEviDpOT_", "void shop::pack<>(int)"),
    ("_ZN4shop4packIJRlcEEEviDpOT_", "void shop::pack<long&, char>(int, long&, char&&)"),
    ("_ZNK4shop4CartcvT_IlEEv", "shop::Cart::operator long<long>() const"),
    ("_ZNKR4shop4CartltERKS0_", "shop::Cart::operator<(shop::Cart const&) const &"),
    ("_ZTVN4shop4CartE", "vtable for shop::Cart"),
    ("_ZZN4shop3useENS_4CartEENKUlT_iE0_clIdEEDaS1_i", "auto shop::use(shop::Cart)::'lambda0'(auto, int)::operator()<double>(auto, int) const"),
    ("_ZZN4shop3useENS_4CartEENKUlvE_clEv", "shop::use(shop::Cart)::'lambda'()::operator()() const"),
    ("_ZdaPv", "operator delete[](void*)"),
    ("_Znam", "operator new[](unsigned long)"),
    ("_ZThn8_N4shop4Cart1vEv", "non-virtual thunk to shop::Cart::v()"),
    ("_ZTv0_n24_N4shop4CartD1Ev", "virtual thunk to shop::Cart::~Cart()"),
    ("_ZN4shop3useEi.cfi", "shop::use(int) (.cfi)"),
    ("_ZNSsC1Ev", "std::basic_string<char, std::char_traits<char>, std::allocator<char>>::basic_string()"),
    ("_ZNSt3__16vectorIiNS_9allocatorIiEEE9push_backERKi", "std::__1::vector<int, std::__1::allocator<int>>::push_back(int const&)"),
];

#[test]
fn spells_cpp_as_llvm_does() {
    CPP.iter().for_each(|(mangled, plain)| assert_eq!(demangle(mangled), *plain));
}

#[test]
fn rust_names_lose_their_hashes() {
    assert_eq!(demangle("_ZN4shop13Cart$LT$T$GT$5total17h0123456789abcdefE.llvm.12"), "shop::Cart<T>::total");
    assert_eq!(demangle("_RNvNtCs1234_4shop4cart5total"), "shop::cart::total");
    assert_eq!(demangle("_ZN12_GLOBAL__N_117hundred_thousandsE"), "(anonymous namespace)::hundred_thousands");
}

#[test]
fn keeps_prefixes_suffixes_and_other_names() {
    assert_eq!(demangle("__dl__Z4findPKc"), "[linker]find(char const*)");
    assert_eq!(demangle("__dl_memcpy"), "[linker]memcpy");
    assert_eq!(demangle("_Znwm@plt"), "operator new(unsigned long)@plt");
    for name in ["main", "", "@plt", "_Z", "_Z99short", "_Ré", "_Z1é", "com.example.A$1.run"] {
        assert_eq!(demangle(name), name);
    }
}

#[test]
fn a_name_too_deep_or_too_long_is_left_as_it_is() {
    let base36 = |n: u32| char::from_digit(n, 36).unwrap().to_ascii_uppercase();
    let doubling: String = (0..35).map(|n| format!("S_IS{0}_S{0}_E", base36(n))).collect();
    let deep =
        ["P", "1aI", "DTng", "Z", "PFv", "N1aCI1"].map(|part| format!("_Z1f{}i", part.repeat(100_000)));
    let chain = format!("_ZN{}Ev", "1a".repeat(100_000));
    for name in deep.iter().chain([&chain, &format!("_Z1f1aIiE{doubling}"), &"_ZN1acvT_IPS0_EEv".into()]) {
        assert!(demangle(name) == *name, "{}", &name[..16]);
    }
}

proptest! {
    #![proptest_config(seeded(20_000))]

    #[test]
    fn a_damaged_name_gives_some_text(index in 0..CPP.len(), changes in prop::collection::vec((any::<usize>(), 48..123u8), 1..4)) {
        let name = String::from_utf8(damaged(CPP[index].0.as_bytes(), &changes)).unwrap();
        prop_assert!(!demangle(&name).is_empty());
    }
}
