"""Formulas from the literature, written as their readers would."""

L = "L[i] = 1 - m[i]^2\n"
V = "v[i] = m[i]*(1 - m[i]); t[i] = v[i]*(1/2 - m[i])\n"
ENTROPY = "H(x) = -(1+x)/2*log((1+x)/2) - (1-x)/2*log((1-x)/2)\n"
A1 = "sum(i<j, J[i,j]*m[i]*m[j])"
A2 = "1/2*sum(i<j, J[i,j]^2*L[i]*L[j])"
A3 = "2/3*sum(i<j, J[i,j]^3*m[i]*m[j]*L[i]*L[j]) + sum(i<j<k, J[i,j]*J[j,k]*J[k,i]*L[i]*L[j]*L[k])"
RING = "J[i,j]*J[j,k]*J[k,l]*J[l,i]*L[i]*L[j]*L[k]*L[l]"
A4_WITHOUT_RING = (
    "-1/12*sum(i<j, J[i,j]^4*L[i]*L[j]*(1 + 3*m[i]^2 + 3*m[j]^2 - 15*m[i]^2*m[j]^2))"
    " + 2*sum(i<j, k, J[i,j]^2*J[j,k]*J[k,i]*m[i]*m[j]*L[i]*L[j]*L[k])"
)
A4 = f"{A4_WITHOUT_RING} + sum(distinct(i, j, k, l), {RING})/8"
BINARY_A3 = "2/3*sum(i<j, J[i,j]^3*t[i]*t[j]) + sum(i<j<k, J[i,j]*J[j,k]*J[k,i]*v[i]*v[j]*v[k])"
MEAN_FIELD = "sum(j, J[i,j]*m[j])"
REACTION = "m[i]*sum(j, J[i,j]^2*L[j])"
