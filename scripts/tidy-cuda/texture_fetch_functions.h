/* For clang-tidy only. Clang includes this header, which newer CUDA toolkits no longer have, in all
 * CUDA code. That makes it the place to declare the intrinsics that older Clangs lack. */

template <typename T>
__attribute__((device)) T __ldca(const T *address);
template <typename T>
__attribute__((device)) T __ldcg(const T *address);
template <typename T>
__attribute__((device)) T __ldcs(const T *address);
template <typename T>
__attribute__((device)) T __ldlu(const T *address);
template <typename T>
__attribute__((device)) void __stcg(T *address, T value);
template <typename T>
__attribute__((device)) void __stcs(T *address, T value);

/* nvcc offers these on the host too. */
template <typename T>
T min(T a, T b);
template <typename T>
T max(T a, T b);
