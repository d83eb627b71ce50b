// Package decision turns the evidence of an e-process into verdicts and actions.
//
// A [Test] says when to stop and with what [Verdict]. [Minimax] picks the action whose worst case
// under the e-posterior is smallest, and bounds its risk. The bound R keeps its promise,
// E[loss/R] ≤ 1, whenever sampling stopped and whichever loss was chosen after seeing the data.
//
// Numbered equations and propositions are those of Grünwald, "The E-Posterior",
// Philosophical Transactions of the Royal Society A 381 (2023).
package decision
