"""SDP_n(B) = max <B, Z> over Z ⪰ 0 with trace 1 and |Z|₁ <= n. docs/sdp.md gives the method."""
