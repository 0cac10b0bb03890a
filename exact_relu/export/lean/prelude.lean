set_option maxRecDepth 1000000
set_option maxHeartbeats 0

-- Integers are numbers of K.
attribute [local instance] Semiring.natCast Ring.intCast

/-- A bias, and a weight for each input. -/
abbrev Neuron := Int × List Int

/-- An affine map, whose biases and weights are all to be divided by the denominator. -/
structure Layer where
  denominator : Nat
  neurons : List Neuron

def dot : List Int → List K → K
  | w :: ws, x :: xs => w * x + dot ws xs
  | _, _ => 0

def Layer.apply (layer : Layer) (x : List K) : List K :=
  layer.neurons.map fun (bias, weights) => (bias + dot weights x) / layer.denominator

/-- The layers in turn, with a ReLU between each and the next. -/
def run : List Layer → List K → List K
  | [], x => x
  | [last], x => last.apply x
  | layer :: rest, x => run rest ((layer.apply x).map relu)

/-! ## The checker

Nothing from here on bears on what the claim means, and Lean checks all of it.

On a box, every value of a network is an affine *form* in some *symbols* that lie in [0, 1]: one
for each input, and one for the place of each neuron between two parallel lines. Where a claim
fails, some forms are nonnegative or positive, and so is any sum of multiples of them. A bound on
such a sum, from the ranges of the symbols alone, then shows that the claim does not fail. -/

namespace Checker
open OrderedRing

/-! ### Forms -/

/-- A constant and a coefficient for each symbol. Lean's kernel is much quicker without `Rat`. -/
structure Form where
  nums : List Int
  den : Nat
  pos : 0 < den

def Form.at (f : Form) (v : List K) : K := dot f.nums (1 :: v) / f.den
def const (c : Int) : Form := ⟨[c], 1, Nat.one_pos⟩
def zero : Form := ⟨[], 1, Nat.one_pos⟩

def addMul (c : Int) : List Int → List Int → List Int
  | [], ys => ys
  | x :: xs, [] => c.mul x :: addMul c xs []
  | x :: xs, y :: ys => (c.mul x).add y :: addMul c xs ys

/-- f + c g. -/
def Form.plus (f : Form) (c : Int) (g : Form) : Form :=
  bif g.nums.isEmpty || c == 0 then f else
  let d := f.den.lcm g.den
  let own := bif d.beq f.den then f.nums else addMul (.ofNat (d.div f.den)) f.nums []
  ⟨addMul (c.mul (.ofNat (d.div g.den))) g.nums own, d, Nat.lcm_pos f.pos g.pos⟩

def Form.over (f : Form) : Nat → Form
  | 0 => zero
  | n + 1 => ⟨f.nums, f.den * (n + 1), Nat.mul_pos f.pos n.succ_pos⟩

def gains : List Int → Nat
  | [] => 0
  | c :: cs => c.toNat.add (gains cs)

/-- The numerator of the greatest value of a form. -/
def Form.most (f : Form) : Int := f.nums.headD 0 + gains f.nums.tail

/-- A constant that is at least f and at least 0. -/
def Form.peak (f : Form) : Form := { f with nums := [f.most.toNat] }

/-- A constant that is at least f and at least g. -/
def Form.max (f g : Form) : Form := let p := f.peak; p.plus 1 (g.plus (-1) p).peak

def InCube (v : List K) : Prop := ∀ t ∈ v, 0 ≤ t ∧ t ≤ 1

theorem Form.den_pos (f : Form) : (0 : K) < f.den := pos_natCast_of_pos _ f.pos

@[simp] theorem at_zero (v : List K) : zero.at v = 0 := by simp [Form.at, zero, dot]; grind
@[simp] theorem at_const (c) (v : List K) : (const c).at v = c := by
  simp [Form.at, const, dot, Semiring.natCast_one]; grind

theorem dot_addMul (c xs ys) (v : List K) : dot (addMul c xs ys) v = c * dot xs v + dot ys v := by
  induction v generalizing xs ys <;> cases xs <;> cases ys <;>
    simp only [addMul, dot, Int.add_def, Int.mul_def, Ring.intCast_add, Ring.intCast_mul, *]
  all_goals grind

theorem Form.at_widened (f : Form) {d : Nat} (divides : f.den ∣ d) (pos : 0 < d) (v : List K) :
    f.at v = (d / f.den : Nat) * dot f.nums (1 :: v) / (d : K) := by
  have := congrArg (Nat.cast (R := K)) (Nat.div_mul_cancel divides)
  have := f.den_pos (K := K); have := pos_natCast_of_pos (R := K) d pos
  simp only [Form.at, Semiring.natCast_mul] at *; grind

@[simp] theorem at_plus (f g : Form) (c) (v : List K) :
    (f.plus c g).at v = f.at v + c * g.at v := by
  simp only [Form.plus, Bool.cond_eq_ite, Nat.beq_eq, Bool.or_eq_true, List.isEmpty_iff, beq_iff_eq]
  split
  next h => rcases h with h | h <;> simp [Form.at, h, dot, Ring.intCast_zero] <;> grind
  have pos := Nat.lcm_pos f.pos g.pos
  have whole := Nat.div_self f.pos
  rw [f.at_widened (Nat.dvd_lcm_left ..) pos, g.at_widened (Nat.dvd_lcm_right ..) pos]
  split <;> simp only [Form.at, dot_addMul, dot, Int.mul_def, Ring.intCast_mul,
    show Nat.div = (· / ·) from rfl, Int.ofNat_eq_natCast, Ring.intCast_natCast,
    Semiring.natCast_one, *]
  all_goals grind

@[simp] theorem at_over (f : Form) (n) (v : List K) : (f.over n).at v = f.at v / n := by
  cases n
  · simp [Form.over, Semiring.natCast_zero]; grind
  · simp only [Form.over, Form.at, Semiring.natCast_mul, Field.div_eq_mul_inv, Field.inv_mul]; grind

theorem dot_le_gains (cs) {v : List K} (cube : InCube v) : dot cs v ≤ gains cs := by
  fun_induction dot cs v with
  | case1 c cs t v ih =>
    have ⟨⟨low, high⟩, rest⟩ := List.forall_mem_cons.mp cube
    have := mul_nonneg (nonneg_intCast_of_nonneg (c.toNat - c) (by omega)) low
    have := mul_le_mul_of_nonneg_left high (natCast_nonneg (a := c.toNat))
    simp only [gains, Nat.add_eq, Semiring.natCast_add, Ring.intCast_sub, Ring.intCast_natCast] at *
    exact (by grind : ∀ c n g d : K, 0 ≤ (n - c) * t → n * t ≤ n * 1 → d ≤ g → c * t + d ≤ n + g)
      _ _ _ _ ‹_› ‹_› (ih rest)
  | case2 => exact natCast_nonneg

theorem Form.at_le (f : Form) {v : List K} (cube : InCube v) : f.at v * f.den ≤ f.most := by
  rw [Form.at, Field.div_mul_cancel (Preorder.ne_of_gt f.den_pos), Form.most, Ring.intCast_add]
  have := dot_le_gains f.nums.tail cube
  cases h : f.nums <;> simp_all [dot, Ring.intCast_natCast, Ring.intCast_zero] <;> grind

theorem Form.nonpos (f : Form) {v : List K} (cube : InCube v) (h : f.most ≤ 0) : f.at v ≤ 0 := by
  have := f.at_le cube; have := nonpos_intCast_of_nonpos (R := K) _ h
  have := fun pos : 0 < f.at v => mul_pos pos f.den_pos
  grind

theorem Form.le_peak (f : Form) {v : List K} (cube : InCube v) :
    0 ≤ f.peak.at v ∧ f.at v ≤ f.peak.at v := by
  have pos := f.den_pos (K := K)
  have := f.at_le cube
  have := nonneg_intCast_of_nonneg (R := K) f.most.toNat (by omega)
  have := nonneg_intCast_of_nonneg (R := K) (f.most.toNat - f.most) (by omega)
  simp only [show f.peak.at v = ((f.most.toNat : Int) * 1 + 0) / (f.den : K) from rfl,
    Field.div_eq_mul_inv, Field.IsOrdered.le_mul_inv_iff_mul_le _ _ pos, Ring.intCast_sub] at *
  grind

theorem Form.le_max (f g : Form) {v : List K} (cube : InCube v) :
    f.at v ≤ (f.max g).at v ∧ g.at v ≤ (f.max g).at v := by
  have := f.le_peak cube; have := (g.plus (-1) f.peak).le_peak cube
  simp [Form.max] at *; grind

/-! ### Running a network on forms -/

/-- How many symbols and neurons there are, and some pairs (z, relu z), the newest first. -/
structure State where
  symbols : Nat
  neurons : Nat
  pairs : List (Form × Form)

/-- The symbols have values that make P and the pairs true, whatever later symbols may be. -/
def State.Meets (s : State) (P : List K → Prop) : Prop :=
  ∃ e, e.length = s.symbols ∧ InCube e ∧
    ∀ v, e <+: v → InCube v → P v ∧ ∀ p ∈ s.pairs, p.2.at v = relu (p.1.at v)

def State.pair (s : State) (k : Nat) : Form × Form := s.pairs.getD k (zero, zero)

theorem State.Meets.imp {s : State} {P Q : List K → Prop} (h : s.Meets P)
    (step : ∀ v, InCube v → (∀ k, (s.pair k).2.at v = relu ((s.pair k).1.at v)) → P v → Q v) :
    s.Meets Q := by
  have ⟨e, size, cube, all⟩ := h
  refine ⟨e, size, cube, fun v later cube => ?_⟩
  have ⟨holds, pairs⟩ := all v later cube
  refine ⟨step v cube (fun k => ?_) holds, pairs⟩
  rw [State.pair, List.getD_eq_getElem?_getD]
  cases found : s.pairs[k]?
  · simp [relu]
  · exact pairs _ (List.mem_of_getElem? found)

/-- A form for a value between `low` and `low + room`. It has a new symbol if there is room. -/
def State.place (s : State) (low room : Form) : Form × State :=
  if room.most ≤ 0 then (low, s) else
  (Form.plus { low with nums := low.nums.take (s.symbols + 1) } 1
      { room with nums := List.replicate (s.symbols + 1) 0 ++ [room.most] },
    { s with symbols := s.symbols + 1 })

theorem dot_take (e w : List K) (cs) : dot (cs.take e.length) (e ++ w) = dot cs e := by
  induction e generalizing cs <;> cases cs <;> simp [dot, *]

theorem dot_last (e w : List K) (c : Int) (t : K) :
    dot (List.replicate e.length 0 ++ [c]) (e ++ t :: w) = (c : K) * t := by
  induction e <;> simp [dot, List.replicate_succ, Ring.intCast_zero, Semiring.zero_mul,
    Semiring.add_zero, AddCommMonoid.zero_add, *]

theorem place_sound {s : State} {P : List K → Prop} {low room : Form} {a : K}
    (h : s.Meets fun v => P v ∧ low.at v ≤ a ∧ a ≤ low.at v + room.at v) :
    (s.place low room).2.Meets fun v => P v ∧ (s.place low room).1.at v = a := by
  have pos := room.den_pos (K := K)
  unfold State.place; split
  next none => exact h.imp fun v cube _ _ => by have := room.nonpos cube none; grind
  have ⟨e, size, cube, all⟩ := h
  have ⟨⟨_, above, below⟩, _⟩ := all e (List.prefix_refl e) cube
  have wide := pos_intCast_of_pos (R := K) room.most (by omega)
  refine ⟨e ++ [(a - low.at e) * room.den * (room.most : K)⁻¹], by simpa, ?_, ?_⟩
  · have := room.at_le cube
    have := mul_le_mul_of_nonneg_right above (Preorder.le_of_lt pos)
    have := mul_le_mul_of_nonneg_right below (Preorder.le_of_lt pos)
    refine List.forall_mem_append.mpr ⟨cube, List.forall_mem_singleton.mpr ?_⟩
    rw [Field.IsOrdered.le_mul_inv_iff_mul_le _ _ wide, ← Std.not_lt (b := _ * _⁻¹),
      Field.IsOrdered.lt_mul_inv_iff_mul_lt _ _ wide]
    grind
  · rintro _ ⟨w, rfl⟩ cube
    have ⟨⟨holds, _⟩, pairs⟩ := all _ (by simp) cube
    refine ⟨⟨holds, ?_⟩, pairs⟩
    have take := fun w => dot_take (1 :: e) w low.nums
    have last := dot_last (1 :: e) w room.most
    simp only [List.length_cons, List.cons_append, size] at take last
    rw [at_plus, Ring.intCast_one]
    simp only [Form.at, List.append_assoc, List.singleton_append, take, last]
    generalize (room.most : K) = height, (room.den : K) = den at wide pos
    grind

/-- How to enclose h = relu z. -/
inductive Lines
  /-- h is above z times s / 1024. -/
  | slope (s : Nat)
  /-- z is near p / q times the z of pair k, so h is near that multiple of its h. -/
  | twin (k p q : Nat)

def between (low a b : Form) : Form × Form := (low, (a.plus (-1) low).max (b.plus (-1) low))

/-- `low` and `room` for relu z. -/
def enclose (s : State) (z : Form) : Option Lines → Form × Form
  | none => if z.most ≤ 0 then (zero, zero) else (z, (zero.plus (-1) z).peak)
  | some (.slope n) => between ((zero.plus (min n 1024 : Nat) z).over 1024) zero z
  | some (.twin k p q) =>
    let h := (zero.plus p (s.pair k).2).over q
    let d := z.plus (-1) ((zero.plus p (s.pair k).1).over q)
    between (h.plus 1 ((d.plus (-1) (d.max (zero.plus (-1) d))).over 2)) h (h.plus 1 d)

theorem relu_mul {r : K} (h : 0 ≤ r) (x : K) : relu (r * x) = r * relu x := by
  have := @mul_nonneg K _ _ _ _ _ _ r x; have := @mul_nonpos_of_nonneg_of_nonpos K _ _ _ _ _ _ r x
  grind [relu]

theorem between_sound (low a b : Form) {v : List K} (cube : InCube v) {t : K}
    (above : low.at v ≤ t) (below : t ≤ a.at v ∨ t ≤ b.at v) :
    (between low a b).1.at v ≤ t ∧ t ≤ (between low a b).1.at v + (between low a b).2.at v := by
  have := (a.plus (-1) low).le_max (b.plus (-1) low) cube
  simp [between] at *; grind

theorem enclose_sound (s : State) (z : Form) (lines) {v : List K} (cube : InCube v)
    (pairs : ∀ k, (s.pair k).2.at v = relu ((s.pair k).1.at v)) :
    (enclose s z lines).1.at v ≤ relu (z.at v) ∧
      relu (z.at v) ≤ (enclose s z lines).1.at v + (enclose s z lines).2.at v := by
  match lines with
  | none =>
    have := (zero.plus (-1) z).le_peak cube
    by_cases off : z.most ≤ 0
    · simp [enclose, off, relu]; have := z.nonpos cube off; grind
    · simp [enclose, off, relu] at *; grind
  | some (.slope n) =>
    refine between_sound ((zero.plus _ z).over 1024) zero z cube ?_ (by simp [relu]; grind)
    have low := natCast_nonneg (R := K) (a := min n 1024)
    have high := natCast_le_natCast_of_le (R := K) (min n 1024) 1024 (by omega)
    simp only [at_over, at_plus, at_zero, Ring.intCast_natCast,
      ← Semiring.ofNat_eq_natCast 1024] at *
    generalize ((min n 1024 : Nat) : K) = slope at *
    have := mul_le_mul_of_nonneg_left (show z.at v ≤ relu (z.at v) by grind [relu]) low
    have := mul_le_mul_of_nonneg_right high (show 0 ≤ relu (z.at v) by grind [relu])
    grind
  | some (.twin k p q) =>
    have ratio : (0 : K) ≤ p * (q : K)⁻¹ :=
      mul_nonneg natCast_nonneg (Field.IsOrdered.inv_nonneg_iff.mpr natCast_nonneg)
    have scaled : ((zero.plus p (s.pair k).2).over q).at v
        = relu (((zero.plus p (s.pair k).1).over q).at v) := by
      have := relu_mul ratio ((s.pair k).1.at v)
      simp only [at_over, at_plus, at_zero, Ring.intCast_natCast, pairs]; grind
    simp only [enclose]
    generalize (zero.plus p (s.pair k).2).over q = h, (zero.plus p (s.pair k).1).over q = z' at *
    have := (z.plus (-1) z').le_max (zero.plus (-1) (z.plus (-1) z')) cube
    apply between_sound _ _ _ cube <;> simp [relu, ← Semiring.ofNat_eq_natCast 2] at * <;> grind

/-- Lines for some neurons, by their numbers. The others get the slope 0 or 1. -/
abbrev Hints := List (Nat × Lines)

/-- A neuron h = relu z adds the pairs of z, of -z and of h itself. -/
def State.record (s : State) (z h : Form) : State :=
  ⟨s.symbols, s.neurons + 1, (z, h) :: (zero.plus (-1) z, h.plus (-1) z) :: (h, h) :: s.pairs⟩

theorem record_sound {s : State} {P : List K → Prop} (z h : Form) (meets : s.Meets P)
    (value : ∀ v, P v → h.at v = relu (z.at v)) : (s.record z h).Meets P := by
  have ⟨e, size, cube, all⟩ := meets
  refine ⟨e, size, cube, fun v later cube => ?_⟩
  have ⟨holds, old⟩ := all v later cube
  simp only [State.record, List.forall_mem_cons, at_plus, at_zero, value v holds]
  exact ⟨holds, trivial, by grind only [relu], by grind only [relu], old⟩

def activate (hints : Hints) : List Form → State → List Form × State
  | [], s => ([], s)
  | z :: zs, s =>
    let (low, room) := enclose s z (hints.lookup s.neurons)
    let (h, s) := s.place low room
    let (hs, s) := activate hints zs (s.record z h)
    (h :: hs, s)

def valuesAt (fs : List Form) (v : List K) : List K := fs.map (·.at v)

theorem activate_sound (hints zs) {s : State} {P : List K → Prop} {xs : List K} (h : s.Meets P)
    (known : ∀ v, P v → valuesAt zs v = xs) :
    (activate hints zs s).2.Meets fun v =>
      P v ∧ valuesAt (activate hints zs s).1 v = xs.map relu := by
  induction zs generalizing s P xs with
  | nil => exact h.imp fun v _ _ p => ⟨p, known v p ▸ rfl⟩
  | cons z zs ih =>
    let lines := enclose s z (hints.lookup s.neurons)
    have placed := place_sound (low := lines.1) (room := lines.2) (a := relu (xs.headD 0)) <|
      h.imp fun v cube pairs p => And.intro p <| by
        cases known v p; exact enclose_sound s z _ cube pairs
    have recorded := record_sound z _ placed fun v ⟨p, value⟩ => value.trans (known v p ▸ rfl)
    refine (ih (xs := xs.tail) recorded fun v p => known v p.1 ▸ rfl).imp ?_
    intro v _ _ ⟨⟨p, first⟩, rest⟩
    cases known v p; exact ⟨p, List.cons_eq_cons.mpr ⟨first, rest⟩⟩

def sum : List Int → List Form → Form → Form
  | w :: ws, f :: fs, total => sum ws fs (total.plus w f)
  | _, _, total => total

def affine (layer : Layer) (fs : List Form) : List Form :=
  layer.neurons.map fun (bias, weights) => (sum weights fs (const bias)).over layer.denominator

theorem affine_sound (layer fs) (v : List K) :
    valuesAt (affine layer fs) v = layer.apply (valuesAt fs v) := by
  have added (ws total) : (sum ws fs total).at v = total.at v + dot ws (valuesAt fs v) := by
    induction fs generalizing ws total <;> cases ws <;>
      simp only [sum, dot, valuesAt, List.map, at_plus, Semiring.add_zero, Semiring.add_assoc, *]
  simp [affine, Layer.apply, valuesAt, added]

def follow (hints : Hints) : List Layer → List Form → State → List Form × State
  | [], fs, s => (fs, s)
  | [last], fs, s => (affine last fs, s)
  | layer :: rest, fs, s =>
    let (hs, s) := activate hints (affine layer fs) s
    follow hints rest hs s

theorem follow_sound (hints net fs) {s : State} {P : List K → Prop} {x : List K}
    (h : s.Meets fun v => P v ∧ valuesAt fs v = x) :
    (follow hints net fs s).2.Meets fun v =>
      P v ∧ valuesAt (follow hints net fs s).1 v = run net x := by
  fun_induction run net x generalizing fs s with
  | case1 => exact h
  | case2 => exact h.imp (by simp +contextual [follow, affine_sound])
  | case3 layer rest x more ih =>
    rw [follow]
    · refine ih _ ((activate_sound _ _ h fun v p => ?_).imp fun _ _ _ p => ⟨p.1.1, p.2⟩)
      rw [affine_sound, p.2]
    · exact more

/-- The outputs of each network in turn. -/
def followAll (hints : Hints) (inputs : List Form) :
    List (List Layer) → State → List (List Form) × State
  | [], s => ([], s)
  | net :: nets, s =>
    let (outputs, s) := follow hints net inputs s
    let (others, s) := followAll hints inputs nets s
    (outputs :: others, s)

theorem followAll_sound (hints fs nets) {s : State} {P : List K → Prop} {x : List K}
    (h : s.Meets P) (inputs : ∀ v, P v → valuesAt fs v = x) :
    (followAll hints fs nets s).2.Meets fun v =>
      P v ∧ (followAll hints fs nets s).1.map (valuesAt · v) = nets.map (run · x) := by
  induction nets generalizing s P with
  | nil => exact h.imp (by simp +contextual [followAll])
  | cons net nets ih =>
    have first := follow_sound hints net fs (h.imp fun v _ _ p => And.intro p (inputs v p))
    exact (ih first fun v p => inputs v p.1).imp (by simp +contextual [followAll])

/-! ### Claims as data -/

/-- `var 0 k` is input k, and `var (i + 1) k` is output k of network i. -/
inductive Term
  | var (i k : Nat) | num (n : Nat) | neg (a : Term) | add (a b : Term) | sub (a b : Term)
  | mul (n : Nat) (a : Term) | div (a : Term) (n : Nat)

def Term.value (vars : List (List K)) : Term → K
  | var i k => (vars.getD i []).getD k 0
  | num n => OfNat.ofNat n
  | neg a => -a.value vars
  | add a b => a.value vars + b.value vars
  | sub a b => a.value vars - b.value vars
  | mul n a => OfNat.ofNat n * a.value vars
  | div a n => a.value vars / OfNat.ofNat n

def Term.form (vars : List (List Form)) : Term → Form
  | var i k => (vars.getD i []).getD k zero
  | num n => const n
  | neg a => zero.plus (-1) (a.form vars)
  | add a b => (a.form vars).plus 1 (b.form vars)
  | sub a b => (a.form vars).plus (-1) (b.form vars)
  | mul n a => zero.plus n (a.form vars)
  | div a n => (a.form vars).over n

@[simp] theorem Term.at_form (a : Term) (vars) (v : List K) :
    (a.form vars).at v = a.value (vars.map (valuesAt · v)) := by
  induction a with
  | var i k =>
    simp only [form, value, List.getD_eq_getElem?_getD, List.getElem?_map, valuesAt]
    rcases vars[i]? with _ | fs
    · simp
    · cases found : fs[k]? <;> simp [found]
  | num n | mul n | div _ n =>
    simp only [form, value, at_plus, at_over, at_const, at_zero, Ring.intCast_natCast,
      Semiring.ofNat_eq_natCast n, AddCommMonoid.zero_add, *]
  | _ => simp only [form, value, at_plus, at_zero, *]; grind

inductive Formula
  | le (a b : Term) | lt (a b : Term) | eq (a b : Term)
  | not (p : Formula) | and (p q : Formula) | imp (p q : Formula)

def Formula.Holds (vars : List (List K)) : Formula → Prop
  | le a b => a.value vars ≤ b.value vars
  | lt a b => a.value vars < b.value vars
  | eq a b => a.value vars = b.value vars
  | not p => ¬p.Holds vars
  | and p q => p.Holds vars ∧ q.Holds vars
  | imp p q => p.Holds vars → q.Holds vars

/-- A form is nonnegative, or positive if the fact is strict. -/
structure Fact where
  form : Form
  strict : Bool

def Fact.Holds (v : List K) (f : Fact) : Prop := 0 ≤ f.form.at v ∧ (f.strict → 0 < f.form.at v)

def both (ps qs : List (List Fact)) := ps.flatMap fun p => qs.map (p ++ ·)

/-- The ways in which a formula can be true, or false. Each is some facts that then all hold. -/
def Formula.ways (vars : List (List Form)) : Formula → Bool → List (List Fact)
  | le a b, true => [[⟨(b.sub a).form vars, false⟩]]
  | le a b, false => [[⟨(a.sub b).form vars, true⟩]]
  | lt a b, true => [[⟨(b.sub a).form vars, true⟩]]
  | lt a b, false => [[⟨(a.sub b).form vars, false⟩]]
  | eq a b, true => [[⟨(a.sub b).form vars, false⟩, ⟨(b.sub a).form vars, false⟩]]
  | eq a b, false => [[⟨(a.sub b).form vars, true⟩], [⟨(b.sub a).form vars, true⟩]]
  | not p, truth => p.ways vars !truth
  | and p q, true => both (p.ways vars true) (q.ways vars true)
  | and p q, false => p.ways vars false ++ q.ways vars false
  | imp p q, true => p.ways vars false ++ q.ways vars true
  | imp p q, false => both (p.ways vars true) (q.ways vars false)

def Happens (ways : List (List Fact)) (v : List K) : Prop := ∃ way ∈ ways, ∀ f ∈ way, f.Holds v

theorem Formula.ways_sound (p : Formula) (vars) (truth : Bool) (v : List K)
    (h : p.Holds (vars.map (valuesAt · v)) ↔ truth) : Happens (p.ways vars truth) v := by
  have either (ps qs) : Happens ps v ∨ Happens qs v → Happens (ps ++ qs) v := by
    simp only [Happens, List.mem_append, or_and_right, _root_.exists_or, imp_self]
  have together (ps qs) : Happens ps v → Happens qs v → Happens (both ps qs) v :=
    fun ⟨p, hp, first⟩ ⟨q, hq, second⟩ =>
      ⟨_, List.mem_flatMap_of_mem hp (List.mem_map_of_mem hq),
        List.forall_mem_append.mpr ⟨first, second⟩⟩
  induction p generalizing truth with
  | not p ih => exact ih (!truth) (by grind [Holds])
  | and p q ihp ihq | imp p q ihp ihq =>
    have := ihp true; have := ihp false; have := ihq true; have := ihq false
    cases truth <;> simp only [ways, Holds] at * <;> grind
  | _ => cases truth <;> simp [ways, Holds, Happens, Fact.Holds, Term.value] at h ⊢ <;> grind

/-! ### Excluding a failure -/

inductive Cases
  /-- The facts with these numbers, times their multipliers, add up to something false. -/
  | sum (multipliers : List (Nat × Nat))
  /-- The pair (z, h) with this number has h = 0, or else h = z. That becomes fact 0. -/
  | neuron (k : Nat) (inactive active : Cases)

def total (facts : List Fact) : List (Nat × Nat) → Fact
  | [] => ⟨zero, false⟩
  | (i, m) :: rest =>
    let fact := facts.getD i ⟨zero, false⟩
    let others := total facts rest
    ⟨others.form.plus m fact.form, others.strict || (fact.strict && m != 0)⟩

def Cases.exclude (s : State) (facts : List Fact) : Cases → Bool
  | sum multipliers =>
    let fact := total facts multipliers
    fact.form.most < if fact.strict then 1 else 0
  | neuron k inactive active =>
    let (z, h) := s.pair k
    inactive.exclude s (⟨zero.plus (-1) h, false⟩ :: facts) &&
      active.exclude s (⟨z.plus (-1) h, false⟩ :: facts)

theorem total_sound {facts : List Fact} {v : List K} (known : ∀ f ∈ facts, f.Holds v) (ms) :
    (total facts ms).Holds v := by
  fun_induction total facts ms with
  | case1 => simp [Fact.Holds]
  | case2 i m rest fact others ih =>
    have ⟨weak, strict⟩ : fact.Holds v := by
      simp only [fact, List.getD_eq_getElem?_getD]
      cases found : facts[i]?
      · simp [Fact.Holds]
      · exact known _ (List.mem_of_getElem? found)
    have := mul_nonneg (natCast_nonneg (a := m)) weak
    have := fun pos h => mul_pos (pos_natCast_of_pos m pos) (strict h)
    simp only [Fact.Holds, at_plus, Ring.intCast_natCast, others] at ih ⊢
    generalize (m : K) * _ = term at *; grind

theorem Cases.sound (cases : Cases) {s : State} {facts : List Fact} {v : List K} (cube : InCube v)
    (pairs : ∀ k, (s.pair k).2.at v = relu ((s.pair k).1.at v))
    (known : ∀ f ∈ facts, f.Holds v) : ¬cases.exclude s facts := by
  induction cases generalizing facts with
  | sum ms =>
    have ⟨weak, strict⟩ := total_sound known ms
    have := mul_nonneg weak (Preorder.le_of_lt (total facts ms).form.den_pos)
    have := (total facts ms).form.at_le cube
    have := (total facts ms).form.nonpos cube
    have := neg_intCast_of_neg (R := K) (total facts ms).form.most
    simp only [exclude]; grind
  | neuron k inactive active first second =>
    simp only [exclude, Bool.and_eq_true]
    have value := pairs k; unfold relu at value; split at value
    · exact fun h => second (List.forall_mem_cons.mpr ⟨by simp [Fact.Holds]; grind, known⟩) h.2
    · exact fun h => first (List.forall_mem_cons.mpr ⟨by simp [Fact.Holds]; grind, known⟩) h.1

/-! ### The rule -/

abbrev Box := List (Term × Term)

def Inside : Box → List K → Prop
  | [], [] => True
  | (lo, hi) :: box, t :: x => (lo.value [] ≤ t ∧ t ≤ hi.value []) ∧ Inside box x
  | _, _ => False

def inputs : Box → List Form × State
  | [] => ([], ⟨0, 0, []⟩)
  | (lo, hi) :: box =>
    let (fs, s) := inputs box
    let (f, s) := s.place (lo.form []) ((hi.sub lo).form [])
    (f :: fs, s)

theorem inputs_sound {box} {x : List K} (h : Inside box x) :
    (inputs box).2.Meets fun v => valuesAt (inputs box).1 v = x := by
  fun_induction Inside box x with
  | case1 => exact ⟨[], rfl, nofun, fun _ _ _ => ⟨rfl, nofun⟩⟩
  | case2 lo hi box t x ih =>
    have next := place_sound (low := lo.form []) (room := (hi.sub lo).form []) (a := t) <|
      (ih h.2).imp fun v _ _ known => And.intro known (by simp [Term.value]; grind)
    exact next.imp (by simp +contextual [inputs, valuesAt])
  | case3 => exact h.elim

/-- Each way to fail needs its cases. Its facts are its own, and then h ≥ 0 for each pair. -/
def check (nets : List (List Layer)) (p : Formula) (box : Box) (hints : Hints)
    (proofs : List Cases) : Bool :=
  let (xs, s) := inputs box
  let (ys, s) := followAll hints xs nets s
  let ways := p.ways (xs :: ys) false
  ways.length == proofs.length && (ways.zip proofs).all fun (way, cases) =>
    cases.exclude s (way ++ s.pairs.map (⟨·.2, false⟩))

variable (K) in
/-- The formula holds of every input in the box, and the networks' outputs there. -/
def Valid (nets : List (List Layer)) (p : Formula) (box : Box) : Prop :=
  ∀ x : List K, Inside box x → p.Holds (x :: nets.map (run · x))

/-- The dual rule. -/
theorem sound {nets p box} (hints proofs) (h : check nets p box hints proofs) :
    Valid K nets p box := fun x inside => Classical.byContradiction fun fails => by
  have ⟨e, _, cube, all⟩ : State.Meets (K := K) _ fun _ => False :=
    (followAll_sound hints _ nets (inputs_sound inside) fun _ => id).imp
      fun v cube pairs ⟨xs, ys⟩ => by
        have ⟨way, listed, known⟩ := p.ways_sound
          ((inputs box).1 :: (followAll hints (inputs box).1 nets (inputs box).2).1) false v
          (by simpa [xs, ys])
        simp only [check, Bool.and_eq_true, beq_iff_eq, List.all_eq_true] at h
        rw [← List.map_fst_zip (Nat.le_of_eq h.1), List.mem_map] at listed
        obtain ⟨⟨way, cases⟩, listed, rfl⟩ := listed
        refine cases.sound cube pairs (List.forall_mem_append.mpr ⟨known, ?_⟩) (h.2 _ listed)
        refine List.forall_mem_map.mpr fun pair listed => ?_
        have ⟨k, found⟩ := List.getElem?_of_mem listed
        have := pairs k
        simp [State.pair, found, Fact.Holds, relu] at this ⊢; grind
  exact (all e (List.prefix_refl e) cube).1

/-- A box may be cut in two across input i. -/
theorem cut {nets p box} (i : Nat) (middle : Term)
    (lower : Valid K nets p (box.modify i ((·.1, middle))))
    (upper : Valid K nets p (box.modify i ((middle, ·.2)))) : Valid K nets p box := by
  intro x inside
  refine Or.elim ?_ (lower x) (upper x)
  clear lower upper
  fun_induction Inside box x generalizing i <;> cases i <;> simp [Inside] at * <;> grind

def point (ts : List Term) : Box := ts.map fun t => (t, t)

theorem Valid.at {nets p ts} (h : Valid K nets p (point ts)) :
    let x : List K := ts.map (·.value []); p.Holds (x :: nets.map (run · x)) :=
  h _ (by clear h; induction ts <;> simp_all [Inside, point])

end Checker

-- With a thread for each of many small theorems, Lean would spend its time waiting.
set_option Elab.async false
