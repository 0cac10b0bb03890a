set_option maxRecDepth 100000
set_option maxHeartbeats 0
set_option linter.unusedVariables false
set_option linter.unusedSimpArgs false

abbrev Network (K : Type) := List K → List K

def nth : List K → Nat → K
  | [], _ => 0
  | x :: _, 0 => x
  | _ :: xs, i + 1 => nth xs i

/-- One layer, whose inputs are x 0, x 1, ... -/
def layer (outputs : (Nat → K) → List K) : Network K := fun x => outputs (nth x)

/-- Each part feeds the next. -/
def sequence : List (Network K) → Network K
  | [], x => x
  | part :: rest, x => sequence rest (part x)

/-- Each part acts on its own inputs, and is listed with their number. -/
def parallel : List (Nat × Network K) → Network K
  | [], _ => []
  | (size, part) :: rest, x => part (x.take size) ++ parallel rest (x.drop size)

/-- Steps 0, 1, ..., count - 1 in turn. -/
def iterate : (count : Nat) → (step : Nat → Network K) → Network K
  | 0, _, x => x
  | k + 1, step, x => step k (iterate k step x)

attribute [local instance] Semiring.natCast Ring.intCast

/-- Every number has a floor. That is so of the real and of the rational numbers. -/
def HasFloors (K : Type) [Field K] [LE K] [LT K] : Prop := ∀ x : K, ∃ k : Int, k ≤ x ∧ x < k + 1

noncomputable def floor (x : K) : Int := Classical.epsilon fun k : Int => k ≤ x ∧ x < k + 1

noncomputable def frac (x : K) : K := x - floor x
