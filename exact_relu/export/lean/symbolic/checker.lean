namespace Checker
set_option genSizeOf false
open CommRing (Poly)

/-! ### Terms, and a test of whether two are the same polynomial -/

inductive Op | relu | frac | power (above below : Nat) deriving DecidableEq

inductive Term
  | num (n : Nat) | var (i : Nat) | neg (a : Term) | pow (a : Term) (n : Nat)
  | add (a b : Term) | sub (a b : Term) | mul (a b : Term) | div (a b : Term)
  | app (op : Op) (a : Term)
open Term

noncomputable def ratio (n : Nat) : Nat → K
  | 1 => OfNat.ofNat n | d => OfNat.ofNat n / OfNat.ofNat d

noncomputable def Op.eval : Op → K → K
  | relu, x => _root_.relu x | frac, x => _root_.frac x | power n d, x => ratio n d ^ floor x

noncomputable def Term.eval (ρ : Nat → K) : Term → K
  | num n => OfNat.ofNat n | var i => ρ i | neg a => -a.eval ρ | pow a n => a.eval ρ ^ n
  | add a b => a.eval ρ + b.eval ρ | sub a b => a.eval ρ - b.eval ρ
  | mul a b => a.eval ρ * b.eval ρ | div a b => a.eval ρ / b.eval ρ
  | app op a => op.eval (a.eval ρ)

/-- Recursors, here and below, are what Lean's kernel runs fastest. -/
noncomputable def Term.map (leaf : Nat → Term) (node : Op → Term → Term) (t : Term) : Term :=
  t.rec num leaf (fun _ => neg) (fun _ n a => pow a n) (fun _ _ => add) (fun _ _ => sub)
    (fun _ _ => mul) (fun _ _ => div) (fun op _ => node op)

theorem eval_map {leaf node} {ρ : Nat → K} (h : ∀ op a, (node op a).eval ρ = op.eval (a.eval ρ))
    (t : Term) : (t.map leaf node).eval ρ = t.eval (leaf · |>.eval ρ) := by
  induction t <;> simp_all only [map, eval]

/-- A polynomial with whole coefficients, over a denominator, which is 0 if there is none. -/
structure Quotient where (above : Poly) (below : Nat)

noncomputable def Quotient.plus (a b : Quotient) : Quotient :=
  a.rec fun p d => b.rec fun q e => (d.beq e).rec
  ⟨(p.mulConst_k (.ofNat e)).combine_k (q.mulConst_k (.ofNat d)), d.mul e⟩ ⟨p.combine_k q, d⟩

noncomputable def minus (a : Quotient) : Quotient := a.rec fun p d => ⟨p.mulConst_k (.negSucc 0), d⟩

noncomputable def Quotient.times (a b : Quotient) : Quotient := a.rec fun p d => b.rec fun q e =>
  ⟨p.rec (q.mulConst_k ·) fun _ _ _ _ => p.mul q, d.mul e⟩

noncomputable def over : Quotient → Quotient → Quotient
  | ⟨p, d⟩, ⟨.num (.ofNat e), 1⟩ => ⟨p, d.mul e⟩
  | _, _ => ⟨.num 0, 0⟩

noncomputable def toThe (n : Nat) : Quotient → Quotient
  | ⟨.num k, d⟩ => ⟨.num (k ^ n), d ^ n⟩
  | ⟨p, d⟩ => ⟨p.pow n, d ^ n⟩

noncomputable def lastVariable := 0xffffffff

noncomputable def Term.normal (t : Term) : Quotient := t.rec
  (fun n => ⟨.num (.ofNat n), 1⟩)
  (fun i => ⟨.ofVar i, (i.ble lastVariable).rec 0 1⟩)
  (fun _ => minus) (fun _ => toThe) (fun _ _ => Quotient.plus) (fun _ _ a b => a.plus (minus b))
  (fun _ _ => Quotient.times) (fun _ _ => over) (fun _ _ _ => ⟨.num 0, 0⟩)

noncomputable def same (a b : Term) : Bool :=
  (sub a b).normal.rec fun p d => p.beq' (.num 0) && Nat.blt 0 d

def Quotient.Is (q : Quotient) (c : Lean.RArray K) (x : K) :=
  q.below ≠ 0 → q.above.denote c = q.below * x

theorem cast_ne_zero {n : Nat} (h : n ≠ 0) : (n : K) ≠ 0 := Field.natCast_ne_zero h

section
attribute [local simp] Quotient.Is Poly.denote_combine Poly.denote_mulConst Poly.denote_mul
  Nat.mul_eq_zero Ring.intCast_natCast Semiring.natCast_mul
variable {c : Lean.RArray K} {x y : K} {a b : Quotient}

theorem denote_num (k : Int) : (Poly.num k).denote c = k := rfl

theorem plus_is (ha : a.Is c x) (hb : b.Is c y) : (a.plus b).Is c (x + y) := by
  cases h : a.below.beq b.below <;> simp_all [Quotient.plus] <;> grind only

theorem minus_is (h : a.Is c x) : (minus a).Is c (-x) := by
  simp_all [minus, Ring.intCast_neg_one]; grind only

theorem times_is (ha : a.Is c x) (hb : b.Is c y) : (a.times b).Is c (x * y) := by
  obtain ⟨_ | _, d⟩ := a <;> simp_all [Quotient.times, denote_num] <;> grind only

theorem over_is (ha : a.Is c x) (hb : b.Is c y) : (over a b).Is c (x / y) := by
  unfold over; split
  next e => have := @cast_ne_zero K; simp_all [denote_num, Semiring.natCast_one]; grind only
  next => simp

theorem toThe_is (n) (h : a.Is c x) : (toThe n a).Is c (x ^ n) := by
  unfold toThe; split <;> by_cases n = 0 <;> simp_all [denote_num, Poly.denote_pow,
    Ring.intCast_pow,
    Semiring.natCast_pow, CommSemiring.mul_pow, Semiring.pow_zero, Semiring.natCast_one,
    Ring.intCast_one, Semiring.mul_one]

theorem normal_is {ρ} (h : ∀ i ≤ lastVariable, c.get i = ρ i) (t : Term) :
    t.normal.Is c (t.eval ρ) := by
  induction t with
  | num n =>
    simp [normal, eval, denote_num, Semiring.ofNat_eq_natCast n, Semiring.natCast_one,
      Semiring.one_mul]
  | var i =>
    cases e : i.ble lastVariable <;> simp [normal, eval, e, Poly.denote_ofVar, Semiring.natCast_one,
      Semiring.one_mul]
    exact h i (Nat.le_of_ble_eq_true e)
  | neg _ a => exact minus_is a
  | pow _ n a => exact toThe_is n a
  | add _ _ a b => exact plus_is a b
  | sub _ _ a b => rw [eval, Ring.sub_eq_add_neg]; exact plus_is a (minus_is b)
  | mul _ _ a b => exact times_is a b
  | div _ _ a b => exact over_is a b
  | app => exact (absurd rfl ·)
end

theorem same_eval {a b : Term} (h : same a b) (ρ : Nat → K) : a.eval ρ = b.eval ρ := by
  have context (n) : ∃ c : Lean.RArray K, ∀ i ≤ n, c.get i = ρ i := by
    induction n with
    | zero => exact ⟨.leaf (ρ 0), fun | 0, _ => rfl⟩
    | succ n ih =>
      obtain ⟨c, h⟩ := ih
      refine ⟨.branch (n + 1) c (.leaf (ρ (n + 1))), fun i _ => ?_⟩
      simp only [Lean.RArray.get_eq_getImpl, Lean.RArray.getImpl] at h ⊢; grind only
  obtain ⟨c, hc⟩ := context lastVariable
  have is := normal_is hc (sub a b)
  simp only [same, Bool.and_eq_true, Poly.beq'_eq, Nat.blt_eq] at h
  have nonzero := Nat.ne_of_gt h.2
  have := cast_ne_zero (K := K) nonzero
  have := h.1 ▸ is nonzero
  simp only [denote_num, eval, Ring.intCast_zero] at this; grind only

/-! ### Facts and rules -/

def Whole (x : K) := ∃ k : Int, x = k

inductive Rel | le | lt | eq | whole | is (op : Op) | any deriving DecidableEq

def Rel.Holds : Rel → K → K → Prop
  | le, a, b => a ≤ b | lt, a, b => a < b | eq, a, b => a = b
  | whole, a, b => Whole (b - a) | is op, a, b => a = op.eval b | any, _, _ => True

structure Fact where (rel : Rel) (left right : Term)

def Fact.Holds (ρ : Nat → K) (f : Fact) := f.rel.Holds (f.left.eval ρ) (f.right.eval ρ)

noncomputable def All (ρ : Nat → K) : List Fact → Prop
  | [] => True | [f] => f.Holds ρ | f :: fs => f.Holds ρ ∧ All ρ fs

theorem all_iff {ρ : Nat → K} {fs} : All ρ fs ↔ ∀ f ∈ fs, f.Holds ρ := by
  fun_induction All <;> simp_all

structure Rule where (given shows : List Fact)

def Rule.Holds (ρ : Nat → K) (r : Rule) := All ρ r.given → All ρ r.shows

noncomputable def Rule.map (leaf : Nat → Term) (node : Op → Term → Term) (r : Rule) : Rule :=
  let f : Fact → Fact := fun ⟨rel, a, b⟩ => ⟨rel, a.map leaf node, b.map leaf node⟩
  ⟨r.given.map f, r.shows.map f⟩

theorem Rule.map_holds {leaf node} {ρ : Nat → K} {r : Rule}
    (h : ∀ op a, (node op a).eval ρ = op.eval (a.eval ρ)) :
    (r.map leaf node).Holds ρ ↔ r.Holds (leaf · |>.eval ρ) := by
  simp only [Holds, map, all_iff, List.forall_mem_map, Fact.Holds, eval_map h]

noncomputable def zero := num 0
noncomputable def nothing : Fact := ⟨.any, zero, zero⟩
noncomputable def Fact.gap (f : Fact) : Term := sub f.right f.left

noncomputable def Fact.implies (f g : Fact) : Bool :=
  match f.rel, g.rel with
  | .is a, .is b => a == b && same f.left g.left && same f.right g.right
  | .le, .le | .lt, .lt | .lt, .le | .eq, .eq | .eq, .le | .eq, .whole | .whole, .whole =>
    same f.gap g.gap
  | _, _ => false

theorem Fact.of_implies {ρ : Nat → K} {f g : Fact} (h : f.implies g) (hf : f.Holds ρ) :
    g.Holds ρ := by
  unfold implies at h; unfold Holds at *; split at h
  · simp only [Bool.and_eq_true, beq_iff_eq] at h
    simp_all only [same_eval h.1.2, same_eval h.2]
  rotate_right; contradiction
  all_goals
    have gaps := same_eval h ρ
    simp only [gap, eval, Rel.Holds, *] at gaps hf ⊢
  all_goals first | exact ⟨0, by rw [Ring.intCast_zero]; grind only⟩ | grind only

noncomputable def definition (a : Term) : Term → Fact
  | app op p => ⟨.is op, a, p⟩ | t => ⟨.eq, a, t⟩

theorem definition_holds {ρ : Nat → K} {a t} (h : a.eval ρ = t.eval ρ) :
    (definition a t).Holds ρ := by
  unfold definition; split <;> exact h

/-! ### Sums of products of known facts -/

inductive Sum
  | line (i : Nat) | positive (above below : Nat) | integer (k : Nat) | negated (a : Sum)
  | term (t : Term) | nil | plus (a b : Sum) | times (a b : Sum)

noncomputable def Rel.plus : Rel → Rel → Rel
  | eq, is _ | is _, eq => any
  | eq, r | r, eq => r | le, le => le | le, lt | lt, le | lt, lt => lt | whole, whole => whole
  | _, _ => any

noncomputable def Rel.times : Rel → Rel → Rel
  | eq, _ | _, eq => eq | lt, lt => lt | le, le | le, lt | lt, le => le | whole, whole => whole
  | _, _ => any

noncomputable def Rel.negated : Rel → Rel | eq => eq | whole => whole | _ => any

noncomputable def Sum.fact (known : Nat → Fact) (s : Sum) : Fact := s.rec known
  (fun n d => ⟨(Nat.blt 0 (n.mul d)).rec .any .lt, zero, div (num n) (num d)⟩)
  (fun k => ⟨.whole, zero, num k⟩)
  (fun _ a => ⟨a.rel.negated, a.right, a.left⟩)
  (fun t => ⟨.any, zero, t⟩) ⟨.eq, zero, zero⟩
  (fun _ _ a b => ⟨a.rel.plus b.rel, add a.left b.left, add a.right b.right⟩)
  (fun _ _ a b => ⟨a.rel.times b.rel, zero, mul a.gap b.gap⟩)

theorem Whole.zero : Whole (0 : K) := ⟨0, Ring.intCast_zero.symm⟩

theorem Rel.plus_holds {r s : Rel} {a b c d : K} (hr : r.Holds a b) (hs : s.Holds c d) :
    (r.plus s).Holds (a + c) (b + d) := by
  have e : b + d - (a + c) = b - a + (d - c) := by grind only
  cases r <;> cases s <;> simp only [plus, Holds, e] at * <;> try grind only
  obtain ⟨j, hj⟩ := hr; obtain ⟨k, hk⟩ := hs; exact ⟨j + k, by rw [hj, hk, Ring.intCast_add]⟩

theorem Rel.times_holds {r s : Rel} {a b c d : K} (hr : r.Holds a b) (hs : s.Holds c d) :
    (r.times s).Holds 0 ((b - a) * (d - c)) := by
  unfold times; split <;> simp only [Holds] at *
  · grind only
  · grind only
  · apply OrderedRing.mul_pos <;> grind only
  iterate 3 apply OrderedRing.mul_nonneg <;> grind only
  obtain ⟨j, hj⟩ := hr; obtain ⟨k, hk⟩ := hs
  exact ⟨j * k, by rw [hj, hk, Ring.intCast_mul]; grind only⟩

theorem numeral_pos {n : Nat} (h : 0 < n) : (0 : K) < OfNat.ofNat n :=
  Semiring.ofNat_eq_natCast (α := K) n ▸ OrderedRing.pos_natCast_of_pos n h

theorem Sum.holds {ρ : Nat → K} {known} (h : ∀ i, Fact.Holds ρ (known i)) (s : Sum) :
    (s.fact known).Holds ρ := by
  induction s with
  | line i => exact h i
  | positive n d =>
    cases e : Nat.blt 0 (n.mul d) <;> simp only [fact, e]; trivial
    have e := Nat.blt_eq ▸ e
    show (0 : K) < OfNat.ofNat n / OfNat.ofNat d
    rw [Field.div_eq_mul_inv]
    exact OrderedRing.mul_pos (numeral_pos (Nat.pos_of_mul_pos_right e))
      (Field.IsOrdered.inv_pos_iff.2 (numeral_pos (Nat.pos_of_mul_pos_left e)))
  | integer k =>
    exact ⟨OfNat.ofNat k, by rw [Ring.intCast_ofNat]; show OfNat.ofNat k - (0 : K) = _; grind only⟩
  | negated s ih =>
    show (s.fact known).rel.negated.Holds ((s.fact known).right.eval ρ) ((s.fact known).left.eval ρ)
    unfold Rel.negated; split <;> simp_all only [Fact.Holds, Rel.Holds]
    obtain ⟨k, hk⟩ := ih; exact ⟨-k, by rw [Ring.intCast_neg]; grind only⟩
  | term => trivial
  | nil => exact rfl
  | plus _ _ a b => exact Rel.plus_holds a b
  | times _ _ a b => exact Rel.times_holds a b

/-! ### The laws of order, of whole numbers, and of relu, frac and powers -/

class Floors (K : Type) [Field K] [LE K] [LT K] : Prop where given : usesFloors → HasFloors K

theorem Whole.round {x : K} (h : Whole x) (above : -1 < x) : 0 ≤ x := by
  obtain ⟨k, rfl⟩ := h
  have := OrderedRing.lt_of_intCast_lt_intCast (R := K) (-1) k (by rwa [Ring.intCast_neg_one])
  exact OrderedRing.nonneg_intCast_of_nonneg k (by omega)

theorem floor_eq {x : K} {k : Int} (h : k ≤ x ∧ x < k + 1) : floor x = k := by
  have own : (floor x : K) ≤ x ∧ x < floor x + 1 :=
    Classical.epsilon_spec (p := fun k : Int => (k : K) ≤ x ∧ x < k + 1) ⟨k, h⟩
  have below (a b : Int) (h : (a : K) < b + 1) : a < b + 1 :=
    OrderedRing.lt_of_intCast_lt_intCast (R := K) _ _ (by rwa [Ring.intCast_add, Ring.intCast_one])
  have := below k (floor x) (by grind only)
  have := below (floor x) k (by grind only)
  omega

theorem floor_cast (k : Int) : floor (k : K) = k := floor_eq (by grind only)

theorem power_cast (c : K) (n : Nat) : c ^ n = c ^ floor (n : K) := by
  rw [← Ring.intCast_natCast, floor_cast, Field.zpow_natCast]

theorem mul_zpow (c d : K) : ∀ k : Int, (c * d) ^ k = c ^ k * d ^ k
  | (n : Nat) => by simp only [Field.zpow_natCast, CommSemiring.mul_pow]
  | .negSucc n => by
    simp only [show Int.negSucc n = -(n + 1 : Nat) from rfl, Field.zpow_neg, Field.zpow_natCast,
      CommSemiring.mul_pow, Field.inv_mul]

theorem pow_grows {c : K} (h : 0 < c) (n : Nat) :
    0 < c ^ n ∧ (1 ≤ c → 1 ≤ c ^ n) ∧ (c ≤ 1 → c ^ n ≤ 1) := by
  induction n with
  | zero => rw [Semiring.pow_zero]; grind only
  | succ n ih =>
    rw [Semiring.pow_succ]; generalize c ^ n = a at *
    refine ⟨OrderedRing.mul_pos ih.1 h, fun g => ?_, fun g => ?_⟩ <;>
      have := OrderedRing.mul_le_mul_of_nonneg_left g (Preorder.le_of_lt ih.1) <;> grind only

theorem zpow_pos {c : K} (h : 0 < c) : ∀ k : Int, 0 < c ^ k
  | (n : Nat) => by rw [Field.zpow_natCast]; exact (pow_grows h n).1
  | .negSucc n => by
    rw [show Int.negSucc n = -(n + 1 : Nat) from rfl, Field.zpow_neg, Field.zpow_natCast]
    exact Field.IsOrdered.inv_pos_iff.2 (pow_grows h _).1

theorem Whole.natural {x : K} (h : Whole x) (sign : 0 ≤ x) : ∃ n : Nat, x = n := by
  obtain ⟨k, rfl⟩ := h
  have := OrderedRing.le_of_intCast_le_intCast (R := K) 0 k (by rwa [Ring.intCast_zero])
  exact ⟨k.toNat, by rw [← Ring.intCast_natCast, Int.toNat_of_nonneg this]⟩

/-- Bases are n/d and m/e, and the terms a, b and c are values of relu, frac or a power. -/
inductive Law
  | assumed (i : Nat)
  | congruent (op : Op) (a p b q : Term) | absurd (p : Term) | squeeze (p : Term) | round (p : Term)
  | reluAbove (a p : Term) | reluBelow (a p top : Term)
  | active (a p : Term) | inactive (a p : Term)
  | reluTimes (a p b q k : Term) | reluFlipped (a p b q k : Term)
  | fraction (a p : Term)
  | powerPositive (n d : Nat) (a p : Term) | powerAt (n d k : Nat) (a p : Term)
  | powerGrows (n d : Nat) (a p : Term) | powerWhole (n : Nat) (a p : Term)
  | powerSum (n d : Nat) (a p b q c r : Term) | powerProduct (n d m e l f : Nat) (a b c p : Term)
  | powerOfOne (a p : Term)

noncomputable def base (n : Nat) : Nat → Term | 1 => num n | d => div (num n) (num d)

theorem eval_base {ρ : Nat → K} (n d) : (base n d).eval ρ = ratio n d := by
  unfold base; split <;> simp [ratio, eval]

noncomputable def Law.rule (assumed : Nat → Rule) (law : Law) : Rule :=
  let one := num 1
  let nonneg p : Fact := ⟨.le, zero, p⟩
  let whole p : Fact := ⟨.whole, zero, p⟩
  let relu a p : Fact := ⟨.is .relu, a, p⟩
  let power n d a p : Fact := ⟨.is (.power n d), a, p⟩
  let positive n d : Fact := ⟨.lt, zero, base n d⟩
  match law with
  | .assumed i => assumed i
  | congruent op a p b q => ⟨[⟨.is op, a, p⟩, ⟨.is op, b, q⟩, ⟨.eq, q, p⟩], [⟨.eq, b, a⟩]⟩
  | absurd p => ⟨[⟨.lt, zero, zero⟩], [⟨.eq, zero, p⟩]⟩
  | squeeze p => ⟨[nonneg p, ⟨.le, p, zero⟩], [⟨.eq, zero, p⟩]⟩
  | round p => ⟨[whole p, ⟨.lt, neg one, p⟩], [nonneg p]⟩
  | reluAbove a p => ⟨[relu a p], [nonneg a, ⟨.le, p, a⟩]⟩
  | reluBelow a p top => ⟨[relu a p, ⟨.le, p, top⟩, nonneg top], [⟨.le, a, top⟩]⟩
  | active a p => ⟨[relu a p, nonneg p], [⟨.eq, p, a⟩]⟩
  | inactive a p => ⟨[relu a p, ⟨.le, p, zero⟩], [⟨.eq, zero, a⟩]⟩
  | reluTimes a p b q k =>
    ⟨[relu a p, relu b q, ⟨.eq, mul k q, p⟩, nonneg k], [⟨.eq, mul k b, a⟩]⟩
  | reluFlipped a p b q k =>
    ⟨[relu a p, relu b q, ⟨.eq, neg (mul k q), p⟩, nonneg k], [⟨.eq, add (mul k b) p, a⟩]⟩
  | fraction a p =>
    ⟨[⟨.is .frac, a, p⟩], cond usesFloors [nonneg a, ⟨.lt, a, one⟩, ⟨.whole, a, p⟩] []⟩
  | powerPositive n d a p => ⟨[power n d a p, positive n d], [⟨.lt, zero, a⟩]⟩
  | powerAt n d k a p => ⟨[power n d a p, ⟨.eq, num k, p⟩], [⟨.eq, pow (base n d) k, a⟩]⟩
  | powerGrows n d a p => ⟨[power n d a p, positive n d, whole p, nonneg p],
      [nonneg (mul (sub (base n d) one) (sub a one))]⟩
  | powerWhole n a p => ⟨[power n 1 a p, whole p, nonneg p], [whole a]⟩
  | powerSum n d a p b q c r =>
    ⟨[power n d a p, power n d b q, power n d c r, positive n d, whole p, whole q, ⟨.eq, add p q,
      r⟩],
      [⟨.eq, mul a b, c⟩]⟩
  | powerProduct n d m e l f a b c p =>
    ⟨[power n d a p, power m e b p, power l f c p, ⟨.eq, mul (base n d) (base m e), base l f⟩],
      [⟨.eq, mul a b, c⟩]⟩
  | powerOfOne a p => ⟨[power 1 1 a p], [⟨.eq, one, a⟩]⟩

theorem relu_times {k : K} (h : 0 ≤ k) (x : K) : relu (k * x) = k * relu x := by
  have := @OrderedRing.mul_nonneg K _ _ _ _ _ _ k x h
  have := @OrderedRing.mul_nonpos_of_nonneg_of_nonpos K _ _ _ _ _ _ k x h
  unfold relu; grind only

theorem Law.holds [Floors K] {ρ : Nat → K} {assumed} (h : ∀ i, Rule.Holds ρ (assumed i)) (law : Law)
    :
    (law.rule assumed).Holds ρ := by
  have sub_zero (x : K) : x - 0 = x := by grind only
  cases law with
  | assumed i => exact h i
  | congruent op => exact fun ⟨a, b, e⟩ => b.trans ((congrArg op.eval e).trans a.symm)
  | fraction a p =>
    unfold rule; cases floors : usesFloors; exact fun _ => trivial
    obtain ⟨k, hk⟩ := Floors.given floors (p.eval ρ)
    intro (is : a.eval ρ = p.eval ρ - floor (p.eval ρ)); rw [floor_eq hk] at is
    exact ⟨show 0 ≤ a.eval ρ by grind only, show a.eval ρ < 1 by grind only, k, by grind only⟩
  | _ => ?_
  all_goals
    clear h; simp only [rule, Rule.Holds, All, Fact.Holds, Rel.Holds, Op.eval, eval, zero,
      eval_base,
      sub_zero, and_imp]
  case absurd | squeeze => grind only
  case round => exact Whole.round
  case reluAbove | reluBelow | active | inactive => unfold relu; grind only
  case reluTimes => intro a b e k; rw [a, b, ← e, relu_times k]
  case reluFlipped => intro a b e k; rw [a, b, ← e, ← relu_times k]; unfold relu; grind only
  case powerPositive => exact fun a c => a ▸ zpow_pos c _
  case powerAt k _ _ => intro a p; rw [a, ← p, Semiring.ofNat_eq_natCast k, power_cast]
  case powerGrows =>
    intro a c w s; obtain ⟨k, e⟩ := w.natural s; rw [a, e, ← power_cast, OrderedRing.mul_nonneg_iff]
    have := pow_grows c k; generalize (ratio _ _ : K) ^ k = a at *; grind only
  case powerWhole n _ _ =>
    intro a w s; obtain ⟨k, e⟩ := w.natural s
    exact ⟨OfNat.ofNat n ^ k, by rw [a, e, ← power_cast, Ring.intCast_pow, Ring.intCast_ofNat]; rfl⟩
  case powerSum =>
    intro a b c base ⟨j, p⟩ ⟨k, q⟩ r
    rw [a, b, c, ← r, p, q, ← Ring.intCast_add]; simp only [floor_cast]
    exact (Field.zpow_add (by grind only) j k).symm
  case powerProduct => intro a b c e; rw [a, b, c, ← e, mul_zpow]
  case powerOfOne p =>
    intro a; rw [a]; show 1 = (1 : K) ^ _
    have := mul_zpow (1 : K) 1 (floor (p.eval ρ)); rw [Semiring.mul_one] at this
    have := zpow_pos (c := (1 : K)) OrderedRing.zero_lt_one (floor (p.eval ρ))
    generalize (1 : K) ^ floor (p.eval ρ) = y at *
    have := Field.mul_inv_cancel (a := y) (by grind only); grind only

/-! ### Proofs, as numbered lines -/

inductive Reason
  | assume
  | sum (s : Sum)
  /-- The variable that has this line's number is a name for the term. -/
  | define (t : Term)
  /-- Lines i and j assume opposites, and the sums give the claim in each case. -/
  | cases (i j : Nat) (a b : Sum)
  /-- A law's conclusion, once the terms that some lines name have been replaced by their names. -/
  | law (law : Law) (names : List Nat) (premises : List Sum) (conclusion : Nat)

/-- The claim holds if those of the lines in `needs` do. An assumption needs itself. -/
structure Line where (needs : List Nat) (claim : Fact) (reason : Reason)

abbrev Lines := Lean.RArray Line

noncomputable def item {α : Type} (default : α) (l : List α) : Nat → α :=
  l.rec (fun _ => default) fun a _ rest i => (i.beq 0).rec (rest (i.sub 1)) a

theorem item_eq {α : Type} (default : α) (l i) : item default l i = l.getD i default := by
  induction l generalizing i with
  | nil => rfl
  | cons a l ih => cases i; rfl; exact ih _

noncomputable def has (l : List Nat) (i : Nat) : Bool :=
  l.rec false fun j _ rest => (i.beq j).rec rest true

theorem has_iff {l i} : has l i ↔ i ∈ l := by
  induction l with
  | nil => simp [has]
  | cons j l ih => cases e : i.beq j <;> simp_all [has, ← Nat.beq_eq]

noncomputable def cite (lines : Lines) (now : Nat) (needs : List Nat) (i : Nat) : Fact :=
  (lines.get i).rec fun own claim _ =>
    (has needs i || i.blt now && own.all (has needs)).rec nothing claim

noncomputable def named (names : List Fact) (op : Op) (p : Term) : Term :=
  match names.find? fun f => f.rel == .is op && same f.right p with
  | some f => f.left
  | none => app op p

noncomputable def gives (known : Nat → Fact) : List Sum → List Fact → Bool
  | _, [] => true
  | s :: sums, f :: facts => (s.fact known).implies f && gives known sums facts
  | [], _ => false

noncomputable def before (bound i : Nat) : Term := (i.blt bound).rec zero (var i)

noncomputable def Line.follows (line : Line) (lines : Lines) (assumed : Nat → Rule)
    (first now : Nat) : Bool :=
  let known := cite lines now line.needs
  match line.reason with
  | .assume => has line.needs now
  | .sum s => (s.fact known).implies line.claim
  | .define t =>
    (definition (var (first + now)) (t.map (before (first + now)) app)).implies line.claim
  | .cases i j a b =>
    let one := (lines.get i).claim
    Fact.implies ⟨.lt, one.right, one.left⟩ (lines.get j).claim && one.rel == .le &&
      (a.fact (cite lines now (i :: line.needs))).implies line.claim &&
      (b.fact (cite lines now (j :: line.needs))).implies line.claim
  | .law law names premises j =>
    let rule := if names.isEmpty then law.rule assumed
      else (law.rule assumed).map var (named (names.map known))
    gives known premises rule.given && (item nothing rule.shows j).implies line.claim

/-- The variables from `first` on take the values that the lines define. -/
noncomputable def extend (ρ : Nat → K) (lines : Lines) (first i : Nat) : K :=
  if i < first then ρ i else
    match (lines.get (i - first)).reason with
    | .define t => t.eval fun j => if _ : j < i then extend ρ lines first j else 0
    | _ => 0

theorem gives_holds {ρ : Nat → K} {known} (hk : ∀ i, Fact.Holds ρ (known i)) {sums facts}
    (h : gives known sums facts) : ∀ f ∈ facts, f.Holds ρ := by
  fun_induction gives <;> simp_all
  exact Fact.of_implies h.1 (Sum.holds hk _)

theorem lines_hold [Floors K] {ρ₀ : Nat → K} {lines assumed first} (now : Nat)
    (ha : ∀ i, Rule.Holds (extend ρ₀ lines first) (assumed i))
    (hl : ∀ i ≤ now, (lines.get i).follows lines assumed first i) :
    (∀ i ∈ (lines.get now).needs, (lines.get i).claim.Holds (extend ρ₀ lines first)) →
      (lines.get now).claim.Holds (extend ρ₀ lines first) := by
  induction now using Nat.strongRecOn with | ind now ih => ?_
  generalize own : extend ρ₀ lines first = ρ at *
  have cited {needs} (h : ∀ i ∈ needs, (lines.get i).claim.Holds ρ) (i) :
      (cite lines now needs i).Holds ρ := by
    cases e : has needs i || i.blt now && (lines.get i).needs.all (has needs) <;>
      simp only [cite, e]
    · trivial
    simp only [Bool.or_eq_true, Bool.and_eq_true, List.all_eq_true, has_iff, Nat.blt_eq] at e
    rcases e with e | ⟨less, e⟩
    · exact h i e
    · exact ih i less (fun j _ => hl j (by omega)) fun j hj => h j (e j hj)
  intro needs
  have follows := hl now (Nat.le_refl _)
  unfold Line.follows at follows
  split at follows <;> try simp only [Bool.and_eq_true, beq_iff_eq] at follows
  next => exact needs now (has_iff.1 follows)
  next => exact Fact.of_implies follows (Sum.holds (cited needs) _)
  next t reason =>
    refine Fact.of_implies follows (definition_holds ?_)
    rw [eval_map fun _ _ => rfl, eval, ← own, extend, if_neg (by omega), Nat.add_sub_cancel_left,
      reason]
    show t.eval _ = _; congr; funext j
    cases e : j.blt (first + now) <;> simp only [before, e] <;> simp only [← Nat.blt_eq, e] <;> rfl
  next i j _ _ _ =>
    obtain ⟨⟨⟨opposite, rel⟩, a⟩, b⟩ := follows
    by_cases h : (lines.get i).claim.Holds ρ
    · exact Fact.of_implies a (Sum.holds (cited (List.forall_mem_cons.2 ⟨h, needs⟩)) _)
    · have h := Fact.of_implies (ρ := ρ) opposite
        (by simp only [Fact.Holds, rel, Rel.Holds] at h ⊢; exact Std.not_le.1 h)
      exact Fact.of_implies b (Sum.holds (cited (List.forall_mem_cons.2 ⟨h, needs⟩)) _)
  next law names _ j _ =>
    generalize e : (if names.isEmpty then _ else _ : Rule) = rule at follows
    have holds : Rule.Holds ρ rule := by
      subst e; split; exact law.holds ha
      refine (Rule.map_holds fun op p => ?_).2 (law.holds ha)
      unfold named; split; rotate_left; rfl
      next f found =>
      obtain ⟨i, _, rfl⟩ := List.mem_map.1 (List.mem_of_find?_eq_some found)
      have is := List.find?_some found; simp only [Bool.and_eq_true, beq_iff_eq] at is
      simpa only [Fact.Holds, is.1, Rel.Holds, same_eval is.2] using cited needs i
    have shows := all_iff.1 (holds (all_iff.2 (gives_holds (cited needs) follows.1)))
    refine Fact.of_implies follows.2 ?_
    rw [item_eq, List.getD_eq_getElem?_getD]; cases e : rule.shows[j]?
    · trivial
    · exact shows _ (List.mem_of_getElem? e)

/-! ### Runs of a network -/

/-- What a network does, as a rule about parameters, inputs and outputs, in that order. -/
def Meets (ps : List K) (f : Network K) (inputs outputs : Nat) (r : Rule) :=
  ∀ xs, xs.length = inputs → (f xs).length = outputs ∧ r.Holds (nth (ps ++ (xs ++ f xs)))

theorem Meets.outputs {ps : List K} {f m n r} (h : Meets ps f m n r) (xs) (length : xs.length = m) :
    ∃ ys, ys.length = n ∧ f xs = ys ∧ r.Holds (nth (ps ++ (xs ++ ys))) :=
  ⟨_, (h xs length).1, rfl, (h xs length).2⟩

noncomputable def vars (first : Nat) : Nat → List Term
  | 0 => [] | n + 1 => var first :: vars (first + 1) n

def Stores (ρ : Nat → K) (first : Nat) (xs : List K) := (vars first xs.length).map (eval ρ) = xs

theorem stores_append {ρ : Nat → K} {xs ys first} :
    Stores ρ first (xs ++ ys) ↔ Stores ρ first xs ∧ Stores ρ (first + xs.length) ys := by
  induction xs generalizing first <;>
    simp_all [Stores, vars, and_assoc, Nat.add_assoc, Nat.add_comm 1]

theorem stores_of {ρ : Nat → K} {xs first} (h : ∀ i < xs.length, ρ (first + i) = nth xs i) :
    Stores ρ first xs := by
  induction xs generalizing first with
  | nil => rfl
  | cons x xs ih =>
    refine List.cons_eq_cons.2 ⟨h 0 (Nat.succ_pos _), ih fun i less => ?_⟩
    rw [Nat.add_assoc, Nat.add_comm 1]; exact h (i + 1) (Nat.succ_lt_succ less)

noncomputable def pick (ts : List Term) (i : Nat) : Term := item zero ts i

theorem eval_pick {ρ : Nat → K} (ts i) : (pick ts i).eval ρ = nth (ts.map (eval ρ)) i := by
  induction ts generalizing i <;> cases i <;> simp_all [pick, item_eq, nth, zero, eval]

/-- The rule about some wires, with terms in the `count` parameters in scope for its own. -/
noncomputable def Rule.at (r : Rule) (count : Nat) (args wires : List Term) : Rule :=
  r.map (pick (args.map (·.map (pick (vars 0 count)) app) ++ wires)) app

theorem Rule.at_holds {ρ : Nat → K} {ps r args wires} (h : Stores ρ 0 ps) :
    (Rule.at r ps.length args wires).Holds ρ ↔
      r.Holds (nth (args.map (eval (nth ps)) ++ wires.map (eval ρ))) := by
  simp only [Rule.at, Rule.map_holds (node := app) fun _ _ => rfl, eval_pick, List.map_append,
    List.map_map, Function.comp_def, eval_map (node := app) fun _ _ => rfl,
      show List.map _ _ = ps from h]

/-- A run takes a new variable for each output of each call, and collects the calls' rules. -/
structure Run where
  size : Nat
  outputs : (wires : List Term) → (next : Nat) → List Term
  rules : (count : Nat) → (wires : List Term) → (next : Nat) → List Rule

def Traces (ps : List K) (f : Network K) (inputs outputs : Nat) (run : Run) :=
  ∀ xs, xs.length = inputs → (f xs).length = outputs ∧ ∃ vs, vs.length = run.size ∧
    ∀ ρ wires next, Stores ρ 0 ps → wires.map (eval ρ) = xs → Stores ρ next vs →
      (run.outputs wires next).map (eval ρ) = f xs ∧ ∀ r ∈ run.rules ps.length wires next, r.Holds ρ

noncomputable def Run.call (args : List Term) (r : Rule) (n : Nat) : Run :=
  ⟨n, fun _ next => vars next n, fun count wires next => [r.at count args (wires ++ vars next n)]⟩

noncomputable def Run.skip : Run := ⟨0, fun wires _ => wires, fun _ _ _ => []⟩

noncomputable def Run.andThen (a b : Run) : Run := ⟨a.size + b.size,
  fun wires next => b.outputs (a.outputs wires next) (next + a.size),
  fun count wires next =>
    a.rules count wires next ++ b.rules count (a.outputs wires next) (next + a.size)⟩

noncomputable def Run.beside (k : Nat) (a b : Run) : Run := ⟨a.size + b.size,
  fun wires next => a.outputs (wires.take k) next ++ b.outputs (wires.drop k) (next + a.size),
  fun count wires next =>
    a.rules count (wires.take k) next ++ b.rules count (wires.drop k) (next + a.size)⟩

noncomputable def Run.times (a : Run) : Nat → Run | 0 => skip | k + 1 => (a.times k).andThen a

section
variable {ps : List K} {f g : Network K} {l m n o : Nat} {a b : Run}

theorem Traces.call {r} (ps : List K) (args : List Term)
    (h : Meets (args.map (eval (nth ps))) f m n r) :
    Traces ps f m n (.call args r n) := fun xs length => by
  obtain ⟨rfl, holds⟩ := h xs length
  refine ⟨rfl, f xs, rfl, fun ρ wires next hp hw hv => ⟨hv, List.forall_mem_singleton.2 ?_⟩⟩
  rwa [Rule.at_holds hp, List.map_append, hw, hv]

theorem Traces.skip : Traces ps (sequence []) m m .skip :=
  fun _ length => ⟨length, [], rfl, fun _ _ _ _ hw _ => ⟨hw, nofun⟩⟩

theorem Traces.andThen {fs} (ha : Traces ps f l m a) (hb : Traces ps (sequence fs) m n b) :
    Traces ps (sequence (f :: fs)) l n (a.andThen b) := fun xs length => by
  obtain ⟨middle, us, hu, ha⟩ := ha xs length
  obtain ⟨last, vs, hv, hb⟩ := hb _ middle
  refine ⟨last, us ++ vs, by simp [Run.andThen, *], fun ρ wires next hp hw stored => ?_⟩
  rw [stores_append, hu] at stored
  have ha := ha ρ wires next hp hw stored.1
  have hb := hb ρ _ _ hp ha.1 stored.2
  exact ⟨hb.1, List.forall_mem_append.2 ⟨ha.2, hb.2⟩⟩

theorem Traces.empty : Traces ps (parallel []) 0 0 .skip :=
  fun | [], _ => ⟨rfl, [], rfl, fun _ _ _ _ hw _ => ⟨hw, nofun⟩⟩

theorem Traces.beside {fs} (ha : Traces ps f l m a) (hb : Traces ps (parallel fs) n o b) :
    Traces ps (parallel ((l, f) :: fs)) (l + n) (m + o) (a.beside l b) := fun xs length => by
  obtain ⟨_, us, hu, ha⟩ := ha (xs.take l) (by simp [length])
  obtain ⟨_, vs, hv, hb⟩ := hb (xs.drop l) (by simp [length])
  refine ⟨by simp [parallel, *], us ++ vs, by simp [Run.beside, *],
    fun ρ wires next hp hw stored => ?_⟩
  rw [stores_append, hu] at stored
  have ha := ha ρ (wires.take l) next hp (by rw [List.map_take, hw]) stored.1
  have hb := hb ρ (wires.drop l) _ hp (by rw [List.map_drop, hw]) stored.2
  exact ⟨by simp only [Run.beside, List.map_append, ha.1, hb.1, parallel],
    List.forall_mem_append.2 ⟨ha.2, hb.2⟩⟩

theorem Traces.times (h : Traces ps f m m a) : ∀ k, Traces ps (iterate k fun _ => f) m m (a.times k)
  | 0 => skip
  | k + 1 => (h.times k).andThen (fs := [f]) h

theorem iterate_add (j k : Nat) (f : Network K) :
    iterate (j + k) (fun _ => f) = sequence [iterate j fun _ => f, iterate k fun _ => f] := by
  funext x; induction k with | zero => rfl | succ k ih => exact congrArg f ih

theorem Traces.of_eq (e : f = g) (h : Traces ps g m n a) : Traces ps f m n a := e ▸ h

noncomputable def written (ps : List K) (terms : List Term) : Network K :=
  fun xs => terms.map (eval (nth (ps ++ xs)))

noncomputable def Run.layer (args terms : List Term) : Run :=
  ⟨terms.length, fun _ next => vars next terms.length,
  fun count wires next => [⟨[], List.zipWith definition (vars next terms.length)
    (terms.map (·.map (pick (args.map (·.map (pick (vars 0 count)) app) ++ wires)) app))⟩]⟩

theorem definitions_hold {ρ : Nat → K} : ∀ {as ts : List Term}, as.map (eval ρ) = ts.map (eval ρ) →
    ∀ f ∈ List.zipWith definition as ts, f.Holds ρ
  | [], _, _ | _ :: _, [], _ => by simp
  | _ :: _, _ :: _, h =>
    List.forall_mem_cons.2
      ⟨definition_holds (List.cons.inj h).1, definitions_hold (List.cons.inj h).2⟩

theorem Traces.layer (ps : List K) (args terms : List Term) (m n) (size : terms.length = n) :
    Traces ps (written (args.map (eval (nth ps))) terms) m n (.layer args terms) := fun xs _ => by
  refine ⟨by simpa [written], written (args.map (eval (nth ps))) terms xs, List.length_map _,
    fun ρ wires next hp hw hv => ?_⟩
  rw [Stores, written, List.length_map] at hv
  refine ⟨hv, List.forall_mem_singleton.2 fun _ => all_iff.2 (definitions_hold ?_)⟩
  simp only [hv, eval_pick, List.map_append, List.map_map, Function.comp_def,
    eval_map (node := app) fun _ _ => rfl, show List.map _ _ = ps from hp, hw]

/-- Each parameter is a whole number, from its least value up. -/
noncomputable def Parameters : List K → List Nat → Prop
  | [], [] => True
  | p :: ps, least :: rest => (∃ n : Nat, least ≤ n ∧ p = n) ∧ Parameters ps rest
  | _, _ => False

noncomputable def parameters (first : Nat) : List Nat → List Fact
  | [] => []
  | least :: rest =>
    ⟨.whole, zero, var first⟩ :: ⟨.le, num least, var first⟩ :: parameters (first + 1) rest

theorem Parameters.hold {leasts} (h : Parameters ps leasts) : ps.length = leasts.length ∧
    ∀ ρ first, Stores ρ first ps → ∀ f ∈ parameters first leasts, f.Holds ρ := by
  fun_induction Parameters with
  | case1 => exact ⟨rfl, nofun⟩
  | case2 p ps least rest ih =>
    obtain ⟨⟨n, above, rfl⟩, h⟩ := h
    refine ⟨congrArg (· + 1) (ih h).1, fun ρ first stored => ?_⟩
    obtain ⟨(own : ρ first = n), stored⟩ := List.cons.inj stored
    refine List.forall_mem_cons.2 ⟨⟨n, ?_⟩, List.forall_mem_cons.2 ⟨?_, (ih h).2 ρ _ stored⟩⟩
    · show ρ first - 0 = _; rw [Ring.intCast_natCast]; grind only
    · show OfNat.ofNat least ≤ ρ first
      rw [own, Semiring.ofNat_eq_natCast]; exact OrderedRing.natCast_le_natCast_of_le _ _ above
  | case3 => contradiction

noncomputable def falsehood : Fact := ⟨.lt, zero, zero⟩

/-- The lines may assume what is known of the parameters, what is given, that what is to be shown
is false, and the run's rules. The last line is a contradiction. -/
noncomputable def check (leasts : List Nat) (args : List Term) (goal : Rule) (m : Nat) (run : Run)
    (lines : Lines)
    (last : Nat) : Bool :=
  let count := leasts.length
  let goal := goal.at count args (vars count m ++ run.outputs (vars count m) (count + m))
  let rules := ⟨[], parameters 0 leasts⟩ :: ⟨[], goal.given⟩ :: ⟨goal.shows, [falsehood]⟩ ::
    run.rules count (vars count m) (count + m)
  (lines.get last).needs.isEmpty && (lines.get last).claim.implies falsehood &&
    (List.range (last + 1)).all fun i =>
      (lines.get i).follows lines (item ⟨[], []⟩ rules) (count + m + run.size) i

theorem Meets.of_check [Floors K] {goal} (ps : List K) (leasts args lines last)
    (hp : Parameters ps leasts)
    (trace : Traces ps f m n a) (ok : check leasts args goal m a lines last) :
    Meets (args.map (eval (nth ps))) f m n goal := fun xs length => by
  obtain ⟨size, vs, hv, trace⟩ := trace xs length
  obtain ⟨count, facts⟩ := hp.hold
  simp only [check, ← count, Bool.and_eq_true, List.isEmpty_iff, List.all_eq_true,
    List.mem_range] at ok
  have stored : Stores (extend (nth (ps ++ xs ++ vs)) lines (ps.length + m + a.size)) 0
      (ps ++ xs ++ vs) :=
    stores_of fun i less => by
      rw [Nat.zero_add, extend, if_pos (by simpa [*, Nat.add_assoc] using less)]
  have holds := fun ha =>
    lines_hold (ρ₀ := nth (ps ++ xs ++ vs)) last ha fun i _ => ok.2 i (by omega)
  generalize extend (K := K) _ _ _ = ρ at stored holds
  simp only [stores_append, Nat.zero_add, List.length_append, length] at stored
  have inputs : (vars ps.length m).map (eval ρ) = xs := length ▸ stored.1.2
  obtain ⟨outputs, rules⟩ := trace ρ _ _ stored.1.1 inputs stored.2
  refine ⟨size, ?_⟩
  rw [← outputs, ← inputs, ← List.map_append, ← Rule.at_holds stored.1.1]
  refine fun given => Classical.byContradiction fun fails => Std.lt_irrefl (a := (0 : K)) ?_
  refine Fact.of_implies (ρ := ρ) ok.1.2 (holds (fun i => ?_) (by simp [ok.1.1]))
  match i with
  | 0 => exact fun _ => all_iff.2 (facts ρ 0 stored.1.1)
  | 1 => exact fun _ => given
  | 2 => exact fun shown => (fails shown).elim
  | i + 3 =>
    simp only [item_eq, List.getD_cons_succ]; rw [List.getD_eq_getElem?_getD]
    cases e : (_ : List Rule)[i]?
    · exact id
    · exact rules _ (List.mem_of_getElem? e)

def Counts (n : Nat) (x : K) := n = x

theorem Counts.var (n : Nat) : Counts n (n : K) := rfl

theorem Counts.num (n : Nat) : Counts n (OfNat.ofNat n : K) := (Semiring.ofNat_eq_natCast n).symm

theorem Counts.add {x y : K} (a : Counts m x) (b : Counts n y) : Counts (m + n) (x + y) :=
  a ▸ b ▸ Semiring.natCast_add m n

theorem Counts.mul {x y : K} (a : Counts m x) (b : Counts n y) : Counts (m * n) (x * y) :=
  a ▸ b ▸ Semiring.natCast_mul m n

theorem Counts.pow {x : K} (a : Counts m x) (n : Nat) : Counts (m ^ n) (x ^ n) :=
  a ▸ Semiring.natCast_pow m n

theorem Counts.sub {x y : K} (a : Counts m x) (b : Counts n y) (h : n ≤ m := by omega) :
    Counts (m - n) (x - y) := by
  have := Semiring.natCast_add (α := K) (m - n) n
  rw [Nat.sub_add_cancel h] at this; unfold Counts at *; grind only

/-- An invariant is a rule about the first k steps, whose first parameter is k. -/
theorem Meets.induction (ps : List K) (step : Nat → Network K) (m r)
    (start : Meets (0 :: ps) (sequence []) m m r)
    (next : ∀ k : Nat, 0 ≤ k → Meets ((k : K) :: ps) (iterate k step) m m r →
      Meets ((k + 1 : K) :: ps) (sequence [iterate k step, step k]) m m r)
    {count} {value : K} (e : Counts count value) :
    Meets (value :: ps) (iterate count step) m m r := by
  cases e; induction count with
  | zero => rw [Semiring.natCast_zero]; exact start
  | succ k ih => rw [Semiring.natCast_succ]; exact next k k.zero_le ih
end

/-! ### A network at a rational point, where Lean can compute -/

open Field.NormNum

def Lifts (g : Network Rat) (f : Network K) := ∀ xs, f (xs.map ofRat) = (g xs).map ofRat

noncomputable def Term.rational : Term → Bool
  | num _ | var _ => true
  | neg a | pow a _ | app .relu a => a.rational
  | add a b | sub a b | mul a b | div a b => a.rational && b.rational
  | app _ _ => false

theorem relu_ofRat (q : Rat) : relu (ofRat q : K) = ofRat (relu q) := by
  have below := Field.IsOrdered.inv_pos_iff.2 (OrderedRing.pos_natCast_of_pos (R := K) _ q.den_pos)
  have sign : (0 : K) ≤ ofRat q ↔ 0 ≤ q := by
    rw [← Rat.num_nonneg, ofRat, Field.div_eq_mul_inv, ← Semiring.zero_mul (q.den : K)⁻¹,
      Field.IsOrdered.mul_le_mul_iff_of_pos_right below]
    exact ⟨fun h => OrderedRing.le_of_intCast_le_intCast (R := K) _ _ (by rwa [Ring.intCast_zero]),
      OrderedRing.nonneg_intCast_of_nonneg _⟩
  simp only [relu, sign]; split; rfl; exact ofNat_eq 0

theorem Lifts.written (terms : List Term) (h : terms.all rational) :
    Lifts (written [] terms) (written ([] : List K) terms) := fun xs => by
  have (t : Term) (h : t.rational) :
      t.eval (nth (xs.map ofRat)) = (ofRat (t.eval (nth xs)) : K) := by
    induction t with
    | num n => exact ofNat_eq n
    | var i =>
      induction xs generalizing i <;> cases i <;>
        first | rfl | exact ofNat_eq 0 | apply_assumption; rfl
    | app op => cases op <;> simp_all only [rational, eval, Op.eval, relu_ofRat, reduceCtorEq]
    | _ =>
      simp_all only [rational, Bool.and_eq_true, eval, ofRat_add, ofRat_sub, ofRat_mul, ofRat_div,
        ofRat_neg, ofRat_npow]
  simp only [Checker.written, List.map_map]
  exact List.map_congr_left fun t own => this t (List.all_eq_true.1 h t own)

section
variable {f f' : Network K} {g g' : Network Rat}

theorem Lifts.skip : Lifts (sequence []) (sequence ([] : List (Network K))) := fun _ => rfl

theorem Lifts.andThen {gs fs} (a : Lifts g f) (b : Lifts (sequence gs) (sequence fs : Network K)) :
    Lifts (sequence (g :: gs)) (sequence (f :: fs)) := fun xs => by rw [sequence, a, b, sequence]

theorem Lifts.empty : Lifts (parallel []) (parallel [] : Network K) := fun _ => rfl

theorem Lifts.beside {k gs fs} (a : Lifts g f) (b : Lifts (parallel gs) (parallel fs : Network K)) :
    Lifts (parallel ((k, g) :: gs)) (parallel ((k, f) :: fs)) := fun xs => by
  rw [parallel, ← List.map_take, ← List.map_drop, a, b, parallel, List.map_append]

theorem Lifts.times (a : Lifts g f) : ∀ k, Lifts (iterate k fun _ => g) (iterate k fun _ => f)
  | 0 => skip
  | k + 1 => (a.times k).andThen (gs := [g]) (fs := [f]) a

theorem Lifts.of_eq (d : g = g') (e : f = f') (a : Lifts g' f') : Lifts g f := d ▸ e ▸ a

theorem Lifts.at (a : Lifts g f) (xs ys : List Term) (h : (xs ++ ys).all rational ∧
    g (Checker.written [] xs []) = Checker.written [] ys []) :
    f (Checker.written [] xs []) = Checker.written [] ys [] := by
  simp only [List.all_append, Bool.and_eq_true] at h
  exact (congrArg f (written xs h.1.1 [])).trans ((a _).trans (h.2 ▸ (written ys h.1.2 []).symm))
end

-- Lean reads numerals much faster when it need not look for their type.
namespace Raw
scoped macro_rules | `($n:num) => `(nat_lit $n)
end Raw

end Checker
